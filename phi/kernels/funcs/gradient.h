// What gradient kernels share. Their tensors are float32 or float64.
#pragma once

#include <cstring>
#include <type_traits>

#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/cpu/simd/sum.h"

namespace skiff::phi::funcs {

// A tensor with the dtype, dims and layout of `like`, which lasts as long as the guard.
DenseTensor ScratchLike(const MetaTensor& like, ScratchGuard* scratch);

// For a gradient that is added up, or written only in part.
inline std::byte* AllocZeros(const CPUContext& dev_ctx, DenseTensor* out) {
  return static_cast<std::byte*>(std::memset(dev_ctx.Alloc(out), 0, out->nbytes()));
}

template <typename T>
T* AllocZeros(const CPUContext& dev_ctx, DenseTensor* out) {
  AllocZeros(dev_ctx, out);
  return out->data<T>();
}

// The reverse of reading `out` with `strides`, one for each logical axis of `terms`: each element
// of `out` is the sum of the terms at whose indices it was read. All must have been, unless there
// are no terms. The order of the additions does not depend on the threads.
void SumInto(const CPUContext& dev_ctx, const DenseTensor& terms, const DDim& strides,
             DenseTensor* out);

// x_grad is `slopes` * `out_grad`, summed as by SumInto. `slopes` is like `out_grad`, and is lost.
void ApplyChainRule(const CPUContext& dev_ctx, DenseTensor* slopes, const DenseTensor& out_grad,
                    const DDim& strides, DenseTensor* x_grad);

// Of `count` elements that lie `stride` apart.
template <typename T>
double Dot(const T* x, const T* y, int64_t count, int64_t stride = 1) {
  if constexpr (std::is_same_v<T, float>) {
    if (stride == 1) return simd::Dot(x, y, count);
  }
  double sum = 0;
  for (int64_t i = 0; i < count * stride; i += stride) sum += double{x[i]} * y[i];
  return sum;
}

}  // namespace skiff::phi::funcs
