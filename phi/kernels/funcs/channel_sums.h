// Sums and moments for each channel c: the middle index of an AxisSplit. They are for float and
// double, in tensor or scratch memory. The order of the additions does not depend on the threads.
#pragma once

#include <cmath>

#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/core/strides.h"
#include "skiff/phi/kernels/cpu/simd/norm.h"

namespace skiff::phi::funcs {

// sums[c] adds up a, and products[c] adds up a * (b - b_origin[c]). Either result may be null, and
// so may the origins, which are then zeros.
template <typename T>
void ChannelSums(const CPUContext& dev_ctx, const AxisSplit& split, const T* a, const T* b, T* sums,
                 T* products, const T* b_origin = nullptr);

template <typename T>
void ChannelMoments(const CPUContext& dev_ctx, const AxisSplit& split, const T* x,
                    simd::Moments* moments);

using simd::RowMoments;
simd::Moments RowMoments(const double* x, int64_t size);

// The moments of `count` sets of equal size, taken together.
simd::Moments Merge(const simd::Moments* parts, int64_t count);

inline double InverseDeviation(const simd::Moments& moments, float epsilon) {
  return 1 / std::sqrt(moments.variance + epsilon);
}

}  // namespace skiff::phi::funcs
