#include "plugins/portable/matmul.h"
#include "plugins/portable/walk.h"
#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/matmul.h"

namespace skiff::phi::portable {
namespace {

template <typename T>
void MultiplyBatches(const CustomContext& dev_ctx, const DenseTensor& x, const MatmulOperand& left,
                     const DenseTensor& y, const MatmulOperand& right, T alpha, DenseTensor* out) {
  const int64_t m = left.rows;
  const int64_t k = left.columns;
  const int64_t n = right.columns;
  const Matrices<T> a = MatrixOf<T>(x, left.transposed ? m : k, left.transposed);
  const Matrices<T> b = MatrixOf<T>(y, right.transposed ? k : n, right.transposed);
  const DDim batch = BroadcastDims(left.batch, right.batch);
  T* c = dev_ctx.Alloc<T>(out);
  if (out->numel() == 0 || k == 0 || (right.batch.Product() == 1 && !left.transposed)) {
    return Multiply(dev_ctx, {1, batch.Product() * m, n, k}, alpha, a, b, c);
  }
  // Gemm takes the innermost run of evenly spaced matrices, which is nearly always all of them.
  const Walk walk = MakeWalk(batch, {StretchedStrides(left.batch, batch.size()),
                                     StretchedStrides(right.batch, batch.size())});
  for (Index first = 0; first < batch.Product(); first += walk.dims[0]) {
    const Offsets at = Locate(&walk, first);
    Multiply<T>(dev_ctx, {walk.dims[0], m, n, k}, alpha,
                {a.data + at.a * m * k, a.row_stride, a.transposed, walk.strides[0][0] * m * k},
                {b.data + at.b * k * n, b.row_stride, b.transposed, walk.strides[0][1] * k * n},
                c + first * m * n);
  }
}

template <typename T, typename Context>
void MatmulKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                  bool transpose_x, bool transpose_y, DenseTensor* out) {
  MultiplyBatches<T>(dev_ctx, x, MatmulOperand::Left(x.dims(), transpose_x), y,
                     MatmulOperand::Right(y.dims(), transpose_y), 1, out);
}

// Here a vector is a matrix first, and can then be transposed.
template <typename T, typename Context>
void ScaledMatmulKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                        bool transpose_x, bool transpose_y, float alpha, DenseTensor* out) {
  const DDim left = x.rank() == 1 ? DDim{1, x.numel()} : x.dims();
  const DDim right = y.rank() == 1 ? DDim{y.numel(), 1} : y.dims();
  MultiplyBatches<T>(dev_ctx, x, MatmulOperand::Left(left, transpose_x), y,
                     MatmulOperand::Right(right, transpose_y), alpha, out);
}

template <typename T, typename Context>
void BmmKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& y,
               DenseTensor* out) {
  MatmulKernel<T>(dev_ctx, x, y, false, false, out);
}

template <typename T, typename Context>
void MulKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& y, int x_row_dims,
               int y_row_dims, DenseTensor* out) {
  const int64_t k = y.dims().Product(0, y_row_dims);
  const int64_t n = y.dims().Product(y_row_dims, y.rank());
  Multiply<T>(dev_ctx, {1, x.dims().Product(0, x_row_dims), n, k}, 1, MatrixOf<T>(x, k),
              MatrixOf<T>(y, n), dev_ctx.template Alloc<T>(out));
}

}  // namespace

PD_REGISTER_PORTABLE_KERNEL(matmul, MatmulKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(scaled_matmul, ScaledMatmulKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(bmm, BmmKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(mul, MulKernel, float, double) {}

}  // namespace skiff::phi::portable
