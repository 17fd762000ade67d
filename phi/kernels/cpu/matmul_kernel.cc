#include <algorithm>
#include <tuple>

#include "skiff/phi/common/activation.h"
#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/matmul.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/batched_gemm.h"
#include "skiff/phi/kernels/funcs/broadcast_strides.h"
#include "skiff/phi/kernels/funcs/channel_sums.h"
#include "skiff/phi/kernels/funcs/optional.h"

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

// An operand with its elements.
template <typename T>
struct Matrices : MatmulOperand {
  const T* data;

  static Matrices Left(const DenseTensor& x, bool transpose) {
    return {MatmulOperand::Left(x.dims(), transpose), x.data<T>()};
  }
  static Matrices Right(const DenseTensor& y, bool transpose) {
    return {MatmulOperand::Right(y.dims(), transpose), y.data<T>()};
  }
  // The old operator transposes a vector too.
  static Matrices OldLeft(const DenseTensor& x, bool transpose) {
    return {MatmulOperand::Left(x.rank() == 1 ? DDim{1, x.numel()} : x.dims(), transpose),
            x.data<T>()};
  }
  static Matrices OldRight(const DenseTensor& y, bool transpose) {
    return {MatmulOperand::Right(y.rank() == 1 ? DDim{y.numel(), 1} : y.dims(), transpose),
            y.data<T>()};
  }
  static Matrices Flattened(const DenseTensor& x, int row_dims) {
    return {{{}, x.dims().Product(0, row_dims), x.dims().Product(row_dims, x.rank()), false},
            x.data<T>()};
  }

  Matrices Transposed() const { return {{batch, columns, rows, !transposed}, data}; }
  // One below another. They must not be transposed.
  Matrices Stacked() const { return {{{}, batch.Product() * rows, columns, false}, data}; }
};

// Then the batch is one tall product, for which the right side is packed once.
bool IsOneProduct(const MatmulOperand& left, const MatmulOperand& right) {
  return right.batch.Product() == 1 && !left.transposed;
}

template <typename T>
void Multiply(const CPUContext& dev_ctx, const Matrices<T>& left, const Matrices<T>& right,
              T* out) {
  const int64_t k = left.columns;
  const int64_t n = right.columns;
  const DDim batch = BroadcastDims(left.batch, right.batch);
  const MatrixFinder<T> right_of(right.data, right, batch);
  if (IsOneProduct(left, right)) {
    funcs::Gemm<T>(dev_ctx, batch.Product() * left.rows, n, k, {left.data, k}, right_of(0), out, n);
    return;
  }
  funcs::BatchedGemm<T>(dev_ctx, batch.Product(), left.rows, n, k,
                        MatrixFinder<T>(left.data, left, batch), right_of, out, n);
}

// Fills `grad`, which is laid out like `operand`, with a b. Where the operand was broadcast, that
// is the sum of the products that it took part in.
template <typename T>
void MultiplyLike(const CPUContext& dev_ctx, const MatmulOperand& operand, Matrices<T> a,
                  Matrices<T> b, DenseTensor* grad) {
  if (grad == nullptr) return;
  T* out = dev_ctx.Alloc<T>(grad);
  if (grad->numel() == 0 || a.columns == 0) return void(std::fill_n(out, grad->numel(), T{0}));
  if (operand.transposed) std::tie(a, b) = std::pair(b.Transposed(), a.Transposed());
  const DDim batch = BroadcastDims(a.batch, b.batch);
  if (batch.Product() == operand.batch.Product()) return Multiply(dev_ctx, a, b, out);

  const int64_t size = a.rows * b.columns;
  ScratchGuard scratch(dev_ctx);
  T* products = scratch.Alloc<T>(MultiplyDims(batch.Product(), size));
  Multiply(dev_ctx, a, b, products);
  std::fill_n(out, grad->numel(), T{0});
  const funcs::StridedLoop<2> pairs(
      batch,
      {RowMajorStrides(batch), funcs::TrailingBroadcastStrides(operand.batch, batch.size())});
  dev_ctx.ParallelFor(size, batch.Product(), [&](int64_t begin, int64_t end) {
    pairs.ForEach([&](const auto& at) {
      for (int64_t i = begin; i < end; ++i) out[at[1] * size + i] += products[at[0] * size + i];
    });
  });
}

template <typename T>
void ProductGradients(const CPUContext& dev_ctx, Matrices<T> left, Matrices<T> right,
                      const T* out_grad, DenseTensor* left_grad, DenseTensor* right_grad) {
  if (IsOneProduct(left, right)) {
    left = left.Stacked();
    right.batch = {};
  }
  const Matrices<T> grad{{BroadcastDims(left.batch, right.batch), left.rows, right.columns, false},
                         out_grad};
  MultiplyLike(dev_ctx, left, grad, right.Transposed(), left_grad);
  MultiplyLike(dev_ctx, right, left.Transposed(), grad, right_grad);
}

template <typename T>
void ScaleInPlace(float alpha, DenseTensor* x) {
  if (alpha == 1 || x == nullptr) return;
  T* data = x->data<T>();
  for (int64_t i = 0; i < x->numel(); ++i) data[i] *= alpha;
}

template <typename T, typename Context>
void MatmulKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                  bool transpose_x, bool transpose_y, DenseTensor* out) {
  Multiply(dev_ctx, Matrices<T>::Left(x, transpose_x), Matrices<T>::Right(y, transpose_y),
           dev_ctx.template Alloc<T>(out));
}

template <typename T, typename Context>
void MatmulGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                      const DenseTensor& out_grad, bool transpose_x, bool transpose_y,
                      DenseTensor* x_grad, DenseTensor* y_grad) {
  ProductGradients(dev_ctx, Matrices<T>::Left(x, transpose_x), Matrices<T>::Right(y, transpose_y),
                   out_grad.data<T>(), x_grad, y_grad);
}

template <typename T, typename Context>
void ScaledMatmulKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                        bool transpose_x, bool transpose_y, float alpha, DenseTensor* out) {
  Multiply(dev_ctx, Matrices<T>::OldLeft(x, transpose_x), Matrices<T>::OldRight(y, transpose_y),
           dev_ctx.template Alloc<T>(out));
  ScaleInPlace<T>(alpha, out);
}

template <typename T, typename Context>
void ScaledMatmulGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                            const DenseTensor& out_grad, bool transpose_x, bool transpose_y,
                            float alpha, DenseTensor* x_grad, DenseTensor* y_grad) {
  ProductGradients(dev_ctx, Matrices<T>::OldLeft(x, transpose_x),
                   Matrices<T>::OldRight(y, transpose_y), out_grad.data<T>(), x_grad, y_grad);
  ScaleInPlace<T>(alpha, x_grad);
  ScaleInPlace<T>(alpha, y_grad);
}

template <typename T, typename Context>
void BmmKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& y,
               DenseTensor* out) {
  MatmulKernel<T>(dev_ctx, x, y, false, false, out);
}

template <typename T, typename Context>
void BmmGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                   const DenseTensor& out_grad, DenseTensor* x_grad, DenseTensor* y_grad) {
  MatmulGradKernel<T>(dev_ctx, x, y, out_grad, false, false, x_grad, y_grad);
}

template <typename T, typename Context>
void MulKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& y, int x_row_dims,
               int y_row_dims, DenseTensor* out) {
  Multiply(dev_ctx, Matrices<T>::Flattened(x, x_row_dims), Matrices<T>::Flattened(y, y_row_dims),
           dev_ctx.template Alloc<T>(out));
}

template <typename T, typename Context>
void MulGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                   const DenseTensor& out_grad, int x_row_dims, int y_row_dims, DenseTensor* x_grad,
                   DenseTensor* y_grad) {
  ProductGradients(dev_ctx, Matrices<T>::Flattened(x, x_row_dims),
                   Matrices<T>::Flattened(y, y_row_dims), out_grad.data<T>(), x_grad, y_grad);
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

template <typename T, typename Context>
void FcGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& w,
                  const DenseTensor* /*bias*/, const DenseTensor& out, const DenseTensor& out_grad,
                  int row_dims, Activation::Kind activation, bool padded, DenseTensor* x_grad,
                  DenseTensor* w_grad, DenseTensor* bias_grad) {
  const int64_t m = x.dims().Product(0, row_dims);
  const int64_t k = x.dims().Product(row_dims, x.rank());
  const int64_t n = out.dims().back();
  const int64_t w_stride = w.dims()[1];
  const T* grad = out_grad.data<T>();
  ScratchGuard scratch(dev_ctx);
  if (activation == Activation::Kind::kRelu) {
    T* passed = scratch.Alloc<T>(m * n);
    std::transform(grad, grad + m * n, out.data<T>(), passed,
                   [](T dy, T y) { return y > 0 ? dy : 0; });
    grad = passed;
  }
  if (T* dx = funcs::AllocOrNull<T>(dev_ctx, x_grad)) {
    funcs::Gemm<T>(dev_ctx, m, k, n, {grad, n}, {w.data<T>(), 1, w_stride}, dx, k);
  }
  if (T* dw = funcs::AllocOrNull<T>(dev_ctx, w_grad)) {
    if (padded) std::fill_n(dw, w.numel(), T{0});
    funcs::Gemm<T>(dev_ctx, k, n, m, {x.data<T>(), 1, k}, {grad, n}, dw, w_stride);
  }
  funcs::ChannelSums<T>(dev_ctx, {m, n, 1}, grad, grad, funcs::AllocOrNull<T>(dev_ctx, bias_grad),
                        nullptr);
}

}  // namespace

PD_REGISTER_KERNEL(matmul, CPU, ALL_LAYOUT, MatmulKernel, float, double, int32_t, int64_t) {}
PD_REGISTER_KERNEL(matmul_grad, CPU, ALL_LAYOUT, MatmulGradKernel, float, double) {}
PD_REGISTER_KERNEL(scaled_matmul, CPU, ALL_LAYOUT, ScaledMatmulKernel, float, double) {}
PD_REGISTER_KERNEL(scaled_matmul_grad, CPU, ALL_LAYOUT, ScaledMatmulGradKernel, float, double) {}
PD_REGISTER_KERNEL(bmm, CPU, ALL_LAYOUT, BmmKernel, float, double) {}
PD_REGISTER_KERNEL(bmm_grad, CPU, ALL_LAYOUT, BmmGradKernel, float, double) {}
PD_REGISTER_KERNEL(mul, CPU, ALL_LAYOUT, MulKernel, float, double) {}
PD_REGISTER_KERNEL(mul_grad, CPU, ALL_LAYOUT, MulGradKernel, float, double) {}
PD_REGISTER_KERNEL(fc, CPU, ALL_LAYOUT, FcKernel, float, double) {}
PD_REGISTER_KERNEL(fc_grad, CPU, ALL_LAYOUT, FcGradKernel, float, double) {}

}  // namespace skiff::phi
