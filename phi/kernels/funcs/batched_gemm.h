#pragma once

#include "absl/functional/function_ref.h"
#include "skiff/phi/kernels/funcs/gemm.h"

namespace skiff::phi::funcs {

// Gemm for `batch` products, whose results lie one after another. The functions give each one's
// operands, whose strides must be the same in all of them.
template <typename T>
void BatchedGemm(const CPUContext& dev_ctx, int64_t batch, int64_t m, int64_t n, int64_t k,
                 absl::FunctionRef<Matrix<T>(int64_t)> a_of,
                 absl::FunctionRef<Matrix<T>(int64_t)> b_of, T* c, int64_t c_stride,
                 bool accumulate = false);

}  // namespace skiff::phi::funcs
