#include <cmath>

#include "skiff/phi/kernels/funcs/gradient.h"
#include "skiff/phi/kernels/funcs/reduce.h"
#include "skiff/phi/kernels/funcs/register.h"
#include "skiff/phi/kernels/funcs/strided_copy.h"

namespace skiff::phi {
namespace {

// Each element gets the gradient of the sum that it went into, over `divisor`.
template <typename T>
void Spread(const CPUContext& dev_ctx, const DenseTensor& out_grad, AxisSet axes, int64_t divisor,
            DenseTensor* x_grad) {
  const T* from = out_grad.data<T>();
  ScratchGuard scratch(dev_ctx);
  // reduce_sum may have converted X.
  const std::byte* shares = VisitDataType(x_grad->dtype(), [&]<typename X>() {
    X* to = scratch.Alloc<X>(out_grad.numel());
    for (int64_t i = 0; i < out_grad.numel(); ++i) {
      to[i] = ConvertElement<X>(from[i] / static_cast<T>(divisor));
    }
    return reinterpret_cast<const std::byte*>(to);
  });
  funcs::GatherStrided(dev_ctx, shares, funcs::ReducedStrides(*x_grad, axes, out_grad), x_grad);
}

template <typename T>
void ReduceSumGradKernel(const CPUContext& dev_ctx, const DenseTensor& x,
                         const DenseTensor& out_grad, const IntArray& dim, bool /*keep_dim*/,
                         bool reduce_all, DataType /*dtype*/, DenseTensor* x_grad) {
  Spread<T>(dev_ctx, out_grad, ReducedAxes(x.rank(), dim, reduce_all), 1, x_grad);
}

template <typename T>
void ReduceMeanGradKernel(const CPUContext& dev_ctx, const DenseTensor& x,
                          const DenseTensor& out_grad, const IntArray& dim, bool /*keep_dim*/,
                          bool reduce_all, DenseTensor* x_grad) {
  Spread<T>(dev_ctx, out_grad, ReducedAxes(x.rank(), dim, reduce_all),
            x.numel() / std::max<int64_t>(out_grad.numel(), 1), x_grad);
}

template <typename T>
void MeanGradKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& out_grad,
                    DenseTensor* x_grad) {
  Spread<T>(dev_ctx, out_grad, AxisSet().set(), x.numel(), x_grad);
}

// The gradient of a reduction whose slopes depend on the elements.
template <typename T>
struct Reduction {
  // Calls `visit(i, j)` for each element i of X, and the element j of Out that it went into.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    const DDim strides = funcs::ReducedStrides(x, axes, out);
    funcs::ForEachReduceBlock(dev_ctx, x, strides, [&](const funcs::ReduceBlock& block) {
      for (int64_t row = 0; row < block.rows; ++row) {
        for (int64_t column = 0; column < block.columns; ++column) {
          visit(block.x + row * block.columns + column,
                block.out + row * block.row_stride + column * block.column_stride);
        }
      }
    });
  }

  // Fills x_grad from `slope(X[i], Out[j], j)`.
  template <typename Slope>
  void Chain(const Slope& slope) const {
    const T* elements = x.data<T>();
    const T* results = out.data<T>();
    const T* from = out_grad.data<T>();
    T* to = dev_ctx.Alloc<T>(x_grad);
    ForEach([&](int64_t i, int64_t j) { to[i] = from[j] * slope(elements[i], results[j], j); });
  }

  // One for each element of Out.
  template <typename Total>
  Total* NewTotals(Total initial, ScratchGuard* scratch) const {
    auto* totals = scratch->Alloc<Total>(out.numel());
    std::fill_n(totals, out.numel(), initial);
    return totals;
  }

  const CPUContext& dev_ctx;
  const DenseTensor& x;
  const DenseTensor& out;
  const DenseTensor& out_grad;
  AxisSet axes;
  DenseTensor* x_grad;
};

template <typename T>
void ExtremeGrad(const Reduction<T>& reduction) {
  reduction.Chain([](T x, T out, int64_t /*j*/) { return x == out ? T{1} : T{0}; });
}

template <typename T>
void SharedExtremeGrad(const Reduction<T>& reduction) {
  ScratchGuard scratch(reduction.dev_ctx);
  int64_t* ties = reduction.NewTotals(int64_t{0}, &scratch);
  const T* elements = reduction.x.template data<T>();
  const T* results = reduction.out.template data<T>();
  reduction.ForEach([&](int64_t i, int64_t j) { ties[j] += elements[i] == results[j]; });
  reduction.Chain([&](T x, T out, int64_t j) { return x == out ? T{1} / ties[j] : T{0}; });
}

// Not Out / X, as in Paddle, which is NaN where X is 0.
template <typename T>
void ProductGrad(const Reduction<T>& reduction) {
  ScratchGuard scratch(reduction.dev_ctx);
  int64_t* zeros = reduction.NewTotals(int64_t{0}, &scratch);
  double* rest = reduction.NewTotals(1.0, &scratch);
  const T* elements = reduction.x.template data<T>();
  reduction.ForEach([&](int64_t i, int64_t j) {
    zeros[j] += elements[i] == 0;
    rest[j] *= elements[i] == 0 ? 1 : elements[i];
  });
  reduction.Chain([&](T x, T /*out*/, int64_t j) {
    if (zeros[j] == 0) return rest[j] / x;
    return zeros[j] == 1 && x == 0 ? rest[j] : 0;
  });
}

template <typename T>
void EuclideanNormGrad(const Reduction<T>& reduction) {
  reduction.Chain([](T x, T out, int64_t /*j*/) { return out == 0 ? 0 : x / out; });
}

template <typename T, void (*kGrad)(const Reduction<T>&)>
void ReduceGradKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& out,
                      const DenseTensor& out_grad, const IntArray& dim, bool /*keep_dim*/,
                      bool reduce_all, DenseTensor* x_grad) {
  kGrad({dev_ctx, x, out, out_grad, ReducedAxes(x.rank(), dim, reduce_all), x_grad});
}

template <typename T>
void PNormGradKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& out,
                     const DenseTensor& out_grad, float order, int axis, bool /*keep_dim*/,
                     bool as_vector, DenseTensor* x_grad) {
  const Reduction<T> reduction{dev_ctx, x, out, out_grad, ReducedAxis(x.rank(), axis, as_vector),
                               x_grad};
  if (order == 2) return EuclideanNormGrad(reduction);
  reduction.Chain([=](T element, T norm, int64_t /*j*/) -> T {
    if (order == 0 || element == 0 || norm == 0) return 0;
    const T size = std::abs(element);
    return std::copysign(std::isinf(order) ? size == norm : std::pow(size / norm, T{order} - 1),
                         element);
  });
}

template <typename T>
void NormGradKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& norm,
                    const DenseTensor& out_grad, int axis, float /*epsilon*/, DenseTensor* x_grad) {
  const AxisSplit split = SplitAtAxis(x, axis);
  const T* elements = x.data<T>();
  const T* from = out_grad.data<T>();
  T* to = dev_ctx.Alloc<T>(x_grad);
  dev_ctx.ParallelFor(split.outer * split.inner, 2 * split.size, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      const int64_t first = funcs::LineStart(split, line);
      const T length = norm.data<T>()[line];
      const auto along = static_cast<T>(
          funcs::Dot(elements + first, from + first, split.size, split.inner) / length / length);
      for (int64_t i = first; i < first + split.size * split.inner; i += split.inner) {
        to[i] = (from[i] - elements[i] * along) / length;
      }
    }
  });
}

}  // namespace

#define KERNEL(grad) (ReduceGradKernel<T, grad<T>>)

SKIFF_REGISTER_IN_BOTH_LAYOUTS(reduce_sum_grad, ReduceSumGradKernel<T>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(reduce_mean_grad, ReduceMeanGradKernel<T>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(mean_grad, MeanGradKernel<T>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(reduce_max_grad, KERNEL(ExtremeGrad), double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(reduce_min_grad, KERNEL(ExtremeGrad), double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(reduce_amax_grad, KERNEL(SharedExtremeGrad), double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(reduce_amin_grad, KERNEL(SharedExtremeGrad), double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(reduce_prod_grad, KERNEL(ProductGrad), double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(frobenius_norm_grad, KERNEL(EuclideanNormGrad), double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(p_norm_grad, PNormGradKernel<T>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(norm_grad, NormGradKernel<T>, double)

}  // namespace skiff::phi
