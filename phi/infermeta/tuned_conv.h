// What the tuned convolutions need of a filter. Passes and packers ask too, since they come before
// InferMeta has accepted an operator whose input has an unknown rank.
#pragma once

#include <algorithm>
#include <vector>

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {

// Then no loop over its groups, channels or taps is longer than the filter itself.
inline bool IsPackable(const DDim& filter, int groups) {
  return filter.size() == 4 && filter.Product() != 0 &&
         (filter[0] == kUnknownDim || filter[0] % groups == 0);
}

// A filter that is an input may turn out to be empty. The loops over its other sizes still run.
inline void CheckPackable(const MetaTensor& filter, int groups) {
  constexpr double kLongestEmptyLoop = 1 << 16;
  CheckRank("Filter", filter, 4);
  const DDim& dims = filter.dims();
  PADDLE_ENFORCE(
      dims[0] == kUnknownDim || dims[0] % groups == 0,
      errors::InvalidArgument("Filter, of shape %s, does not divide into %d groups", dims, groups));
  if (dims.Product() != 0) return;
  double turns = groups;
  for (const int64_t size : dims) turns *= static_cast<double>(std::max<int64_t>(size, 1));
  PADDLE_ENFORCE_LE(
      turns, kLongestEmptyLoop,
      errors::InvalidArgument("Filter is empty, but has the shape %s and %d groups", dims, groups));
}

// A transposed convolution has a phase for each position within a stride.
inline constexpr int kLongestPhasedStride = 64;

inline bool HasFewPhases(const std::vector<int>& strides) {
  return std::ranges::max(strides) <= kLongestPhasedStride;
}

inline void CheckFewPhases(const std::vector<int>& strides) {
  PADDLE_ENFORCE(
      HasFewPhases(strides),
      errors::Unimplemented("a fused transposed convolution has strides of at most %d, not %s",
                            kLongestPhasedStride, strides));
}

}  // namespace skiff::phi
