#include "skiff/phi/kernels/funcs/gemm.h"

#include <algorithm>

#include "skiff/phi/kernels/funcs/batched_gemm.h"
#include "skiff/phi/kernels/funcs/packed_gemm.h"

namespace skiff::phi::funcs {

template <typename T>
void BatchedGemm(const CPUContext& dev_ctx, int64_t batch, int64_t m, int64_t n, int64_t k,
                 absl::FunctionRef<Matrix<T>(int64_t)> a_of,
                 absl::FunctionRef<Matrix<T>(int64_t)> b_of, T* c, int64_t c_stride,
                 bool accumulate) {
  if (n == 0) return;
  dev_ctx.ParallelFor(batch * m, n * k, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const Matrix<T> a = a_of(row / m);
      const Matrix<T> b = b_of(row / m);
      T* sums = c + row * c_stride;
      if (!accumulate) std::fill_n(sums, n, T{0});
      for (int64_t p = 0; p < k; ++p) {
        const T x = a.data[row % m * a.row_stride + p * a.column_stride];
        const T* weights = b.data + p * b.row_stride;
        for (int64_t j = 0; j < n; ++j) sums[j] += x * weights[j * b.column_stride];
      }
    }
  });
}

template <>
void BatchedGemm(const CPUContext& dev_ctx, int64_t batch, int64_t m, int64_t n, int64_t k,
                 absl::FunctionRef<Matrix<float>(int64_t)> a_of,
                 absl::FunctionRef<Matrix<float>(int64_t)> b_of, float* c, int64_t c_stride,
                 bool accumulate) {
  if (batch == 0 || m == 0 || n == 0) return;
  const Matrix<float> first_a = a_of(0);
  if (first_a.row_stride == 1 && first_a.column_stride != 1 && b_of(0).column_stride == 1 &&
      c_stride == n && !accumulate) {
    // With a transposed, this has the form of a gradient of weights, which needs no copies.
    const PackedGemm forward{
        .batch = batch, .m = k, .n = n, .depth = m, .out_stride = b_of(0).row_stride};
    return forward.RightGradients(
        dev_ctx, [&](int64_t i) { return b_of(i).data; },
        [&](const PackedGemm::Rows& rows) {
          rows.PointAt({a_of(rows.product).data, first_a.column_stride}, m);
        },
        c);
  }
  ScratchGuard scratch(dev_ctx);
  const int64_t packed_size = PackedSize(k, n);
  auto* packed = scratch.Alloc<float>(MultiplyDims(batch, packed_size));
  dev_ctx.ParallelFor(batch, packed_size, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) PackRows(b_of(i), 0, k, k, n, packed + i * packed_size);
  });
  const PackedGemm gemm{.batch = batch,
                        .m = m,
                        .n = n,
                        .depth = k,
                        .out_stride = c_stride,
                        .copies_rows = first_a.column_stride != 1};
  gemm.Run(
      dev_ctx,
      [&](int64_t i) {
        PackedGemm::Operands operands{packed + i * packed_size, c + i * m * c_stride, {}};
        if (accumulate) operands.epilogue.residual = operands.out;
        return operands;
      },
      [&](const PackedGemm::Rows& rows) { rows.PointAt(a_of(rows.product), k); });
}

template <typename T>
void Gemm(const CPUContext& dev_ctx, int64_t m, int64_t n, int64_t k, Matrix<T> a, Matrix<T> b,
          T* c, int64_t c_stride, bool accumulate) {
  BatchedGemm<T>(
      dev_ctx, 1, m, n, k, [&](int64_t) { return a; }, [&](int64_t) { return b; }, c, c_stride,
      accumulate);
}

#define SKIFF_INSTANTIATE_GEMM(T)                                                               \
  template void BatchedGemm<T>(const CPUContext&, int64_t, int64_t, int64_t, int64_t,           \
                               absl::FunctionRef<Matrix<T>(int64_t)>,                           \
                               absl::FunctionRef<Matrix<T>(int64_t)>, T*, int64_t, bool);       \
  template void Gemm<T>(const CPUContext&, int64_t, int64_t, int64_t, Matrix<T>, Matrix<T>, T*, \
                        int64_t, bool)
SKIFF_INSTANTIATE_GEMM(double);
SKIFF_INSTANTIATE_GEMM(int32_t);
SKIFF_INSTANTIATE_GEMM(int64_t);
#undef SKIFF_INSTANTIATE_GEMM
template void Gemm<float>(const CPUContext&, int64_t, int64_t, int64_t, Matrix<float>,
                          Matrix<float>, float*, int64_t, bool);

}  // namespace skiff::phi::funcs
