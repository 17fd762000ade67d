#include "plugins/portable/broadcast.h"
#include "plugins/portable/matmul.h"
#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/matmul.h"

namespace skiff::phi::portable {
namespace {

template <typename T>
struct Factor : MatmulOperand {
  Factor(const DenseTensor& x, const MatmulOperand& shape) : MatmulOperand(shape), tensor(&x) {}

  Factor Transposed() const { return {*tensor, {batch, columns, rows, !transposed}}; }
  Matrices<T> matrices() const {
    return MatrixOf<T>(*tensor, transposed ? rows : columns, transposed);
  }

  const DenseTensor* tensor;
};

template <typename T>
struct Factors {
  // Where one matrix multiplies a whole batch, that is one product, with all of its rows.
  Factors(const Factor<T>& x, const Factor<T>& y, T alpha = 1) : left(x), right(y), alpha(alpha) {
    if (right.batch.Product() != 1 || left.transposed) return;
    left.rows *= left.batch.Product();
    left.batch = right.batch = {};
  }

  DDim batch() const { return BroadcastDims(left.batch, right.batch); }

  Factor<T> left;
  Factor<T> right;
  T alpha;
};

template <typename T>
void MultiplyBatches(const CustomContext& dev_ctx, const Factors<T>& factors, T* c) {
  const auto& [left, right, alpha] = factors;
  const int64_t m = left.rows;
  const int64_t k = left.columns;
  const int64_t n = right.columns;
  const Matrices<T> a = left.matrices();
  const Matrices<T> b = right.matrices();
  const DDim batch = factors.batch();
  if (m == 0 || n == 0 || k == 0)
    return Multiply(dev_ctx, {batch.Product(), m, n, k}, alpha, a, b, c);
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

// The gradient of `factor` as it takes part is alpha * a b, summed where its batch was stretched.
template <typename T>
void FactorGradient(const CustomContext& dev_ctx, const Factor<T>& factor, const Factor<T>& a,
                    const Factor<T>& b, T alpha, DenseTensor* grad) {
  if (grad == nullptr) return;
  const Factors<T> product =
      factor.transposed ? Factors(b.Transposed(), a.Transposed(), alpha) : Factors(a, b, alpha);
  const DDim batch = BroadcastDims(a.batch, b.batch);
  T* sums = dev_ctx.Alloc<T>(grad);
  if (batch.Product() == factor.batch.Product()) return MultiplyBatches(dev_ctx, product, sums);
  const int64_t size = factor.rows * factor.columns;
  ScratchGuard scratch(dev_ctx);
  T* terms = scratch.Alloc<T>(MultiplyDims(batch.Product(), size));
  MultiplyBatches(dev_ctx, product, terms);
  DDim dims = batch;
  DDim strides = StretchedStrides(factor.batch, batch.size());
  dims.push_back(size);
  strides.push_back(1);  // SumStretched asks only which are 0.
  SumStretched(dev_ctx, dims, terms, strides, sums);
}

// The operators differ only in how they see their inputs as matrices.

template <typename T>
Factors<T> MatmulFactors(const DenseTensor& x, const DenseTensor& y, bool transpose_x,
                         bool transpose_y) {
  return {{x, MatmulOperand::Left(x.dims(), transpose_x)},
          {y, MatmulOperand::Right(y.dims(), transpose_y)}};
}

// Here a vector is a matrix first, and can then be transposed.
template <typename T>
Factors<T> ScaledMatmulFactors(const DenseTensor& x, const DenseTensor& y, bool transpose_x,
                               bool transpose_y, float alpha) {
  const DDim left = x.rank() == 1 ? DDim{1, x.numel()} : x.dims();
  const DDim right = y.rank() == 1 ? DDim{y.numel(), 1} : y.dims();
  return {{x, MatmulOperand::Left(left, transpose_x)},
          {y, MatmulOperand::Right(right, transpose_y)},
          alpha};
}

template <typename T>
Factors<T> BmmFactors(const DenseTensor& x, const DenseTensor& y) {
  return MatmulFactors<T>(x, y, false, false);
}

template <typename T>
Factors<T> MulFactors(const DenseTensor& x, const DenseTensor& y, int x_row_dims, int y_row_dims) {
  const int64_t k = y.dims().Product(0, y_row_dims);
  return {{x, {{}, x.dims().Product(0, x_row_dims), k, false}},
          {y, {{}, k, y.dims().Product(y_row_dims, y.rank()), false}}};
}

template <auto kFactors>
struct ProductKernels;

template <typename T, typename... Attributes,
          Factors<T> (*kFactors)(const DenseTensor&, const DenseTensor&, Attributes...)>
struct ProductKernels<kFactors> {
  static void Forward(const CustomContext& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                      Attributes... attributes, DenseTensor* out) {
    MultiplyBatches(dev_ctx, kFactors(x, y, attributes...), dev_ctx.Alloc<T>(out));
  }

  static void Grad(const CustomContext& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                   const DenseTensor& out_grad, Attributes... attributes, DenseTensor* x_grad,
                   DenseTensor* y_grad) {
    const Factors<T> factors = kFactors(x, y, attributes...);
    const auto& [left, right, alpha] = factors;
    const Factor<T> dy(out_grad, {factors.batch(), left.rows, right.columns, false});
    FactorGradient(dev_ctx, left, dy, right.Transposed(), alpha, x_grad);
    FactorGradient(dev_ctx, right, left.Transposed(), dy, alpha, y_grad);
  }
};

}  // namespace

#define REGISTER_PRODUCT(name, factors)                                                \
  SKIFF_REGISTER_PORTABLE(name, ProductKernels<factors<T>>::Forward, float, double) {} \
  SKIFF_REGISTER_PORTABLE(name##_grad, ProductKernels<factors<T>>::Grad, float, double) {}

REGISTER_PRODUCT(matmul, MatmulFactors)
REGISTER_PRODUCT(scaled_matmul, ScaledMatmulFactors)
REGISTER_PRODUCT(bmm, BmmFactors)
REGISTER_PRODUCT(mul, MulFactors)

}  // namespace skiff::phi::portable
