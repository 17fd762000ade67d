#include <cmath>
#include <functional>
#include <limits>

#include "skiff/phi/kernels/funcs/reduce.h"
#include "skiff/phi/kernels/funcs/register.h"

namespace skiff::phi {
namespace {

using funcs::Accumulator;
using funcs::Reduce;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <typename T>
void SumOver(const CPUContext& dev_ctx, const DenseTensor& x, AxisSet axes, int64_t divisor,
             DenseTensor* out) {
  // The mean of nothing is NaN, or 0 for integers.
  if (std::is_integral_v<T> && divisor == 0) divisor = 1;
  const auto divide = [=](Accumulator<T> sum) { return sum / divisor; };
  Reduce<T>(dev_ctx, x, axes, Accumulator<T>{0}, funcs::AddBlock<T>, divide, out);
}

template <typename T, typename Context>
void ReduceSumKernel(const Context& dev_ctx, const DenseTensor& x, const IntArray& dim,
                     bool /*keep_dim*/, bool reduce_all, DataType /*dtype*/, DenseTensor* out) {
  SumOver<T>(dev_ctx, x, ReducedAxes(x.rank(), dim, reduce_all), 1, out);
}

template <typename T>
void Mean(const CPUContext& dev_ctx, const DenseTensor& x, AxisSet axes, DenseTensor* out) {
  SumOver<T>(dev_ctx, x, axes, x.numel() / std::max<int64_t>(out->numel(), 1), out);
}

template <typename T>
void Product(const CPUContext& dev_ctx, const DenseTensor& x, AxisSet axes, DenseTensor* out) {
  Reduce<T>(dev_ctx, x, axes, Accumulator<T>{1}, std::multiplies<Accumulator<T>>(), std::identity(),
            out);
}

// These keep a NaN wherever it stands.
constexpr auto kLarger = [](auto total, auto x) { return x > total || std::isnan(x) ? x : total; };
constexpr auto kSmaller = [](auto total, auto x) { return x < total || std::isnan(x) ? x : total; };

template <typename T>
void Max(const CPUContext& dev_ctx, const DenseTensor& x, AxisSet axes, DenseTensor* out) {
  Reduce<T>(dev_ctx, x, axes, funcs::kLowest<T>, kLarger, std::identity(), out);
}

template <typename T>
void Min(const CPUContext& dev_ctx, const DenseTensor& x, AxisSet axes, DenseTensor* out) {
  Reduce<T>(dev_ctx, x, axes, funcs::kHighest<T>, kSmaller, std::identity(), out);
}

void Any(const CPUContext& dev_ctx, const DenseTensor& x, AxisSet axes, DenseTensor* out) {
  Reduce<bool>(dev_ctx, x, axes, false, std::logical_or<>(), std::identity(), out);
}

void All(const CPUContext& dev_ctx, const DenseTensor& x, AxisSet axes, DenseTensor* out) {
  Reduce<bool>(dev_ctx, x, axes, true, std::logical_and<>(), std::identity(), out);
}

template <typename T>
void EuclideanNorm(const CPUContext& dev_ctx, const DenseTensor& x, AxisSet axes,
                   DenseTensor* out) {
  const auto add_square = [](double sum, double value) { return sum + value * value; };
  Reduce<T>(
      dev_ctx, x, axes, 0.0, add_square, [](double sum) { return std::sqrt(sum); }, out);
}

// The output's shape already says whether it keeps the axes.
template <auto kReduce>
void ReduceKernel(const CPUContext& dev_ctx, const DenseTensor& x, const IntArray& dim,
                  bool /*keep_dim*/, bool reduce_all, DenseTensor* out) {
  kReduce(dev_ctx, x, ReducedAxes(x.rank(), dim, reduce_all), out);
}

template <typename T>
void MeanKernel(const CPUContext& dev_ctx, const DenseTensor& x, DenseTensor* out) {
  Mean<T>(dev_ctx, x, AxisSet().set(), out);
}

template <typename T>
void PNormKernel(const CPUContext& dev_ctx, const DenseTensor& x, float order, int axis,
                 bool /*keep_dim*/, bool as_vector, DenseTensor* out) {
  const AxisSet axes = ReducedAxis(x.rank(), axis, as_vector);
  if (order == 2) return EuclideanNorm<T>(dev_ctx, x, axes, out);
  const double p = order;
  const auto step = [=](double total, double value) {
    const double size = std::abs(value);
    if (p == kInfinity) return kLarger(total, size);
    if (p == -kInfinity) return kSmaller(total, size);
    if (p == 0) return size == 0 ? total : total + 1;
    return total + (p == 1 ? size : std::pow(size, p));
  };
  const auto root = [=](double total) {
    return p == 0 || std::isinf(p) ? total : std::pow(total, 1 / p);
  };
  Reduce<T>(dev_ctx, x, axes, p == -kInfinity ? kInfinity : 0.0, step, root, out);
}

template <typename T>
void NormKernel(const CPUContext& dev_ctx, const DenseTensor& x, int axis, float epsilon,
                DenseTensor* out, DenseTensor* norm) {
  const AxisSplit split = SplitAtAxis(x, axis);
  const T* from = x.data<T>();
  T* to = dev_ctx.Alloc<T>(out);
  T* norms = norm == nullptr ? nullptr : dev_ctx.Alloc<T>(norm);
  dev_ctx.ParallelFor(split.outer * split.inner, 2 * split.size, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      const int64_t first = funcs::LineStart(split, line);
      const int64_t last = first + split.size * split.inner;
      double sum = epsilon;
      for (int64_t i = first; i < last; i += split.inner) sum += double{from[i]} * from[i];
      const auto length = static_cast<T>(std::sqrt(sum));
      for (int64_t i = first; i < last; i += split.inner) to[i] = from[i] / length;
      if (norms != nullptr) norms[line] = length;
    }
  });
}

template <typename T>
void CumsumKernel(const CPUContext& dev_ctx, const DenseTensor& x, int axis, bool flatten,
                  bool exclusive, bool reverse, DenseTensor* out) {
  const AxisSplit split = flatten ? AxisSplit{1, x.numel(), 1} : SplitAtAxis(*out, axis);
  const T* from = x.data<T>();
  T* to = dev_ctx.Alloc<T>(out);
  dev_ctx.ParallelFor(split.outer * split.inner, split.size, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      const int64_t first = funcs::LineStart(split, line);
      Accumulator<T> sum = 0;
      for (int64_t i = 0; i < split.size; ++i) {
        const int64_t at = first + (reverse ? split.size - 1 - i : i) * split.inner;
        const Accumulator<T> before = sum;
        sum += from[at];
        to[at] = static_cast<T>(exclusive ? before : sum);
      }
    }
  });
}

template <typename T>
void CumsumGradKernel(const CPUContext& dev_ctx, const DenseTensor& /*x*/,
                      const DenseTensor& out_grad, int axis, bool flatten, bool exclusive,
                      bool reverse, DenseTensor* x_grad) {
  CumsumKernel<T>(dev_ctx, out_grad, axis, flatten, exclusive, !reverse, x_grad);
}

}  // namespace

// The key's dtype is the output's, and the terms are converted to it before they are added.
PD_REGISTER_KERNEL(reduce_sum, CPU, ALL_LAYOUT, ReduceSumKernel, float, double, bool, uint8_t,
                   int8_t, int16_t, int, int64_t) {
  kernel->InputAt(0).SetDataType(kernel_key.dtype());
}
PD_REGISTER_KERNEL(reduce_sum, CPU, NHWC, ReduceSumKernel, float) {
  kernel->InputAt(0).SetDataType(kernel_key.dtype());
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(reduce_any, CPU, ALL_LAYOUT, ReduceKernel<Any>) {
  kernel->InputAt(0).SetDataType(DataType::BOOL);
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(reduce_all, CPU, ALL_LAYOUT, ReduceKernel<All>) {
  kernel->InputAt(0).SetDataType(DataType::BOOL);
}
SKIFF_REGISTER_IN_BOTH_LAYOUTS(reduce_mean, ReduceKernel<Mean<T>>, double, int, int64_t)
SKIFF_REGISTER_ROW_MAJOR(reduce_mean, ReduceKernel<Any>, bool)  // What Paddle's comes to.
SKIFF_REGISTER_IN_BOTH_LAYOUTS(reduce_max, ReduceKernel<Max<T>>, double, int, int64_t)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(reduce_min, ReduceKernel<Min<T>>, double, int, int64_t)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(reduce_prod, ReduceKernel<Product<T>>, double, int, int64_t)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(frobenius_norm, ReduceKernel<EuclideanNorm<T>>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(mean, MeanKernel<T>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(p_norm, PNormKernel<T>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(norm, NormKernel<T>, double)
SKIFF_REGISTER_ROW_MAJOR(cumsum, CumsumKernel<T>, float, double, uint8_t, int8_t, int16_t, int,
                         int64_t)
SKIFF_REGISTER_ROW_MAJOR(cumsum_grad, CumsumGradKernel<T>, float, double)

}  // namespace skiff::phi
