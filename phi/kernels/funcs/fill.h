#pragma once

#include <cstring>
#include <span>

#include "skiff/phi/kernels/funcs/strided_copy.h"

namespace skiff::phi::funcs {

// Writes `values` one after another as elements of `dtype`.
inline void StoreScalars(std::span<const Scalar> values, DataType dtype, std::byte* to) {
  VisitDataType(dtype, [&]<typename T>() {
    for (size_t i = 0; i < values.size(); ++i) {
      const T element = values[i].to<T>();
      std::memcpy(to + i * sizeof(T), &element, sizeof(T));
    }
  });
}

// Allocates `out`, and sets every element to `value`.
inline void Fill(const CPUContext& dev_ctx, const Scalar& value, DenseTensor* out) {
  alignas(double) std::byte element[sizeof(double)];
  StoreScalars({&value, 1}, out->dtype(), element);
  StridedCopy(dev_ctx, {out->numel()}, out->element_size(), element, {0}, dev_ctx.Alloc(out), {1});
}

}  // namespace skiff::phi::funcs
