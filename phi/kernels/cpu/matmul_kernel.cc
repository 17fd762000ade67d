#include <algorithm>

#include "skiff/phi/common/activation.h"
#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/matmul.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/batched_gemm.h"
#include "skiff/phi/kernels/funcs/broadcast_strides.h"

namespace skiff::phi {
namespace {

// Finds an operand's matrix for each index of the broadcast batch.
template <typename T>
class MatrixFinder {
 public:
  MatrixFinder(const T* data, const MatmulOperand& operand, const DDim& batch)
      : first_{data, operand.transposed ? 1 : operand.columns,
               operand.transposed ? operand.rows : 1},
        size_(operand.rows * operand.columns),
        batch_(batch),
        strides_(funcs::TrailingBroadcastStrides(operand.batch, batch.size())) {}

  funcs::Matrix<T> operator()(int64_t index) const {
    funcs::Matrix<T> matrix = first_;
    for (int axis = batch_.size() - 1; axis >= 0; index /= batch_[axis--]) {
      matrix.data += index % batch_[axis] * strides_[axis] * size_;
    }
    return matrix;
  }

 private:
  funcs::Matrix<T> first_;
  int64_t size_;
  DDim batch_;
  DDim strides_;
};

template <typename T>
void Multiply(const CPUContext& dev_ctx, const T* x, const MatmulOperand& left, const T* y,
              const MatmulOperand& right, T* out) {
  const int64_t k = left.columns;
  const int64_t n = right.columns;
  const DDim batch = BroadcastDims(left.batch, right.batch);
  const MatrixFinder<T> right_of(y, right, batch);
  if (right.batch.Product() == 1 && !left.transposed) {  // One tall product: Y is packed once.
    funcs::Gemm<T>(dev_ctx, batch.Product() * left.rows, n, k, {x, k}, right_of(0), out, n);
    return;
  }
  funcs::BatchedGemm<T>(dev_ctx, batch.Product(), left.rows, n, k, MatrixFinder<T>(x, left, batch),
                        right_of, out, n);
}

template <typename T, typename Context>
void MatmulKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                  bool transpose_x, bool transpose_y, DenseTensor* out) {
  Multiply(dev_ctx, x.data<T>(), MatmulOperand::Left(x.dims(), transpose_x), y.data<T>(),
           MatmulOperand::Right(y.dims(), transpose_y), dev_ctx.template Alloc<T>(out));
}

template <typename T, typename Context>
void ScaledMatmulKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                        bool transpose_x, bool transpose_y, float alpha, DenseTensor* out) {
  T* product = dev_ctx.template Alloc<T>(out);
  Multiply(
      dev_ctx, x.data<T>(),
      MatmulOperand::Left(x.rank() == 1 ? DDim{1, x.numel()} : x.dims(), transpose_x), y.data<T>(),
      MatmulOperand::Right(y.rank() == 1 ? DDim{y.numel(), 1} : y.dims(), transpose_y), product);
  if (alpha == 1) return;
  for (int64_t i = 0; i < out->numel(); ++i) product[i] *= alpha;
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
  funcs::Gemm<T>(dev_ctx, x.dims().Product(0, x_row_dims), n, k, {x.data<T>(), k}, {y.data<T>(), n},
                 dev_ctx.template Alloc<T>(out), n);
}

template <typename T, typename Context>
void FcKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& w,
              const DenseTensor* bias, int row_dims, Activation::Kind activation, bool /*padded*/,
              DenseTensor* out) {
  const int64_t m = x.dims().Product(0, row_dims);
  const int64_t k = x.dims().Product(row_dims, x.rank());
  const int64_t n = out->dims().back();
  T* sums = dev_ctx.template Alloc<T>(out);
  for (int64_t row = 0; row < m && bias != nullptr; ++row) {
    std::copy_n(bias->data<T>(), n, sums + row * n);
  }
  funcs::Gemm<T>(dev_ctx, m, n, k, {x.data<T>(), k}, {w.data<T>(), w.dims()[1]}, sums, n,
                 /*accumulate=*/bias != nullptr);
  if (activation != Activation::Kind::kRelu) return;
  for (int64_t i = 0; i < m * n; ++i) sums[i] = sums[i] > 0 ? sums[i] : 0;
}

}  // namespace

PD_REGISTER_KERNEL(matmul, CPU, ALL_LAYOUT, MatmulKernel, float, double, int32_t, int64_t) {}
PD_REGISTER_KERNEL(scaled_matmul, CPU, ALL_LAYOUT, ScaledMatmulKernel, float, double) {}
PD_REGISTER_KERNEL(bmm, CPU, ALL_LAYOUT, BmmKernel, float, double) {}
PD_REGISTER_KERNEL(mul, CPU, ALL_LAYOUT, MulKernel, float, double) {}
PD_REGISTER_KERNEL(fc, CPU, ALL_LAYOUT, FcKernel, float, double) {}

}  // namespace skiff::phi
