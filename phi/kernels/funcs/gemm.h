#pragma once

#include "skiff/phi/backends/cpu/cpu_context.h"

namespace skiff::phi::funcs {

// Element (i, j) is data[i * row_stride + j * column_stride]; swapping the strides transposes it.
template <typename T>
struct Matrix {
  const T* data;
  int64_t row_stride;
  int64_t column_stride = 1;
};

// c[m, n] = a[m, k] b[k, n], added to what c holds if `accumulate`. The rows of c are `c_stride`
// apart. For float, double, int32_t and int64_t; float runs on the tuned microkernels. It uses the
// context's threads and scratch, so it cannot be called inside ParallelFor.
template <typename T>
void Gemm(const CPUContext& dev_ctx, int64_t m, int64_t n, int64_t k, Matrix<T> a, Matrix<T> b,
          T* c, int64_t c_stride, bool accumulate = false);

}  // namespace skiff::phi::funcs
