#pragma once

#include "plugins/portable/gemm.h"
#include "plugins/portable/move.h"

namespace skiff::phi::portable {

// Gemm for sizes that may be 0.
template <typename T>
void Multiply(const CustomContext& dev_ctx, const GemmSizes& sizes, T alpha, const Matrices<T>& a,
              const Matrices<T>& b, T* c) {
  const Index count = ToIndex(sizes.batch * sizes.m * sizes.n);
  if (count == 0) return;
  if (sizes.k == 0) return Fill(dev_ctx, kDataTypeOf<T>, count, 0, c);
  Gemm(dev_ctx, sizes, alpha, a, b, c);
}

// A matrix of `x`, whose rows are `row_stride` apart.
template <typename T>
Matrices<T> MatrixOf(const DenseTensor& x, int64_t row_stride, bool transposed = false) {
  ToIndex(x.numel());
  return {x.data<T>(), row_stride, transposed};
}

}  // namespace skiff::phi::portable
