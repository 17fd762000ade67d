// Mathematical functions of each element.
#include <algorithm>
#include <cmath>
#include <limits>

#include "skiff/phi/infermeta/unary.h"
#include "skiff/phi/kernels/cpu/simd/activation.h"
#include "skiff/phi/kernels/funcs/unary.h"

namespace skiff::phi {
namespace {

// The result of a real function: float for integers.
template <typename T>
using Real = std::conditional_t<std::is_integral_v<T>, float, T>;

// clang-format off
template <typename T> T Abs(T x) { return std::abs(x); }
template <typename T> T Sign(T x) { return x > 0 ? T{1} : x < T{0} ? static_cast<T>(-1) : x; }
template <typename T> T Ceil(T x) { return std::ceil(x); }
template <typename T> T Floor(T x) { return std::floor(x); }
template <typename T> T Square(T x) { return x * x; }
template <typename T> T Sqrt(T x) { return std::sqrt(x); }
template <typename T> T Rsqrt(T x) { return 1 / std::sqrt(x); }
template <typename T> T Reciprocal(T x) { return 1 / x; }
template <typename T> T Erf(T x) { return std::erf(x); }
template <typename T> T Sin(T x) { return std::sin(x); }
template <typename T> T Cos(T x) { return std::cos(x); }
template <typename T> T Tan(T x) { return std::tan(x); }
template <typename T> T Asin(T x) { return std::asin(x); }
template <typename T> T Acos(T x) { return std::acos(x); }
template <typename T> T Atan(T x) { return std::atan(x); }
template <typename T> T Sinh(T x) { return std::sinh(x); }
template <typename T> T Cosh(T x) { return std::cosh(x); }
template <typename T> T Asinh(T x) { return std::asinh(x); }
template <typename T> T Acosh(T x) { return std::acosh(x); }
template <typename T> T Atanh(T x) { return std::atanh(x); }
template <typename T> Real<T> Exp(T x) { return std::exp(static_cast<Real<T>>(x)); }
template <typename T> Real<T> Expm1(T x) { return std::expm1(static_cast<Real<T>>(x)); }
template <typename T> Real<T> Log(T x) { return std::log(static_cast<Real<T>>(x)); }
template <typename T> Real<T> Log2(T x) { return std::log2(static_cast<Real<T>>(x)); }
template <typename T> Real<T> Log10(T x) { return std::log10(static_cast<Real<T>>(x)); }
template <typename T> Real<T> Log1p(T x) { return std::log1p(static_cast<Real<T>>(x)); }
template <typename T> T Increment(T x, const Scalar& step) { return x + step.to<T>(); }
// clang-format on

template <typename T>
T Unchanged(T x) {
  return x;
}

template <typename T>
T Round(T x, int decimals, bool halves_to_even) {
  if constexpr (std::is_integral_v<T>) {
    return x;  // Paddle does not round them to tens either.
  } else {
    const auto whole = [=](T value) {
      return halves_to_even ? std::rint(value) : std::round(value);
    };
    if (decimals == 0) return whole(x);
    const auto unit = static_cast<T>(std::pow(10.0, std::abs(static_cast<double>(decimals))));
    return decimals > 0 ? whole(x * unit) / unit : whole(x / unit) * unit;
  }
}

// For a function that has a vector form for floats.
template <typename T, auto kScalar, void (*kVector)(const float*, float*, int64_t)>
void VectorKernel(const CPUContext& dev_ctx, const DenseTensor& x, DenseTensor* out) {
  if constexpr (std::is_same_v<T, float>) {
    funcs::MapRuns<float>(dev_ctx, x, out, kVector);
  } else {
    funcs::Unary<kScalar>::Kernel(dev_ctx, x, out);
  }
}

template <typename T>
T Power(T x, T exponent) {
  return ConvertElement<T>(std::pow(x, exponent));
}

template <typename T>
void PowKernel(const CPUContext& dev_ctx, const DenseTensor& x, const Scalar& factor,
               DenseTensor* out) {
  // A layer norm that is written out squares by this operator.
  if (factor.to<T>() == 2) return funcs::Unary<Square<T>>::Kernel(dev_ctx, x, out);
  funcs::Unary<Power<T>>::Kernel(dev_ctx, x, factor.to<T>(), out);
}

template <typename T>
void ScaleKernel(const CPUContext& dev_ctx, const DenseTensor& x, const Scalar& scale,
                 const Scalar& bias, bool bias_after_scale, DenseTensor* out) {
  const T factor = scale.to<T>();
  const T before = bias_after_scale ? T{0} : bias.to<T>();
  const T after = bias_after_scale ? bias.to<T>() : T{0};
  funcs::MapRuns<T>(dev_ctx, x, out, [=](const T* from, T* to, int64_t count) {
    if constexpr (std::is_same_v<T, float>) {
      simd::Scale(before, factor, after, from, to, count);
    } else {
      for (int64_t i = 0; i < count; ++i) {
        to[i] = static_cast<T>((from[i] + before) * factor + after);
      }
    }
  });
}

// A bound that an integer type cannot hold is no bound.
template <typename T>
T ClipBound(const Scalar& bound) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_integral_v<T>) {
    if (bound.to<double>() >= static_cast<double>(Limits::max())) return Limits::max();
    if (bound.to<double>() <= static_cast<double>(Limits::min())) return Limits::min();
  }
  return bound.to<T>();
}

template <typename T>
void ClipKernel(const CPUContext& dev_ctx, const DenseTensor& x, const Scalar& min,
                const Scalar& max, DenseTensor* out) {
  const T low = ClipBound<T>(min);
  const T high = ClipBound<T>(max);
  funcs::MapRuns<T>(dev_ctx, x, out, [=](const T* from, T* to, int64_t count) {
    if constexpr (std::is_same_v<T, float>) {
      simd::Activate({Activation::Kind::kClip, low, high}, from, to, count);
    } else {
      for (int64_t i = 0; i < count; ++i) to[i] = std::min(std::max(from[i], low), high);
    }
  });
}

}  // namespace

SKIFF_REGISTER_UNARY_KERNEL(abs, Abs, double, int, int64_t)
SKIFF_REGISTER_UNARY_KERNEL(sign, Sign, double, uint8_t, int8_t, int16_t, int, int64_t)
SKIFF_REGISTER_UNARY_KERNEL(ceil, Ceil, double)
SKIFF_REGISTER_UNARY_KERNEL(floor, Floor, double)
SKIFF_REGISTER_UNARY_KERNEL(round, Round, double, int, int64_t)
SKIFF_REGISTER_ROW_MAJOR(ceil, funcs::Unary<Unchanged<T>>::Kernel, uint8_t, int8_t, int16_t, int,
                         int64_t)
SKIFF_REGISTER_ROW_MAJOR(floor, funcs::Unary<Unchanged<T>>::Kernel, uint8_t, int8_t, int16_t, int,
                         int64_t)
SKIFF_REGISTER_UNARY_KERNEL(square, Square, double, int, int64_t)
SKIFF_REGISTER_UNARY_KERNEL(sqrt, Sqrt, double)
SKIFF_REGISTER_UNARY_KERNEL(rsqrt, Rsqrt, double)
SKIFF_REGISTER_UNARY_KERNEL(reciprocal, Reciprocal, double)
SKIFF_REGISTER_UNARY_KERNEL(sin, Sin, double)
SKIFF_REGISTER_UNARY_KERNEL(cos, Cos, double)
SKIFF_REGISTER_UNARY_KERNEL(tan, Tan, double)
SKIFF_REGISTER_UNARY_KERNEL(asin, Asin, double)
SKIFF_REGISTER_UNARY_KERNEL(acos, Acos, double)
SKIFF_REGISTER_UNARY_KERNEL(atan, Atan, double)
SKIFF_REGISTER_UNARY_KERNEL(sinh, Sinh, double)
SKIFF_REGISTER_UNARY_KERNEL(cosh, Cosh, double)
SKIFF_REGISTER_UNARY_KERNEL(asinh, Asinh, double)
SKIFF_REGISTER_UNARY_KERNEL(acosh, Acosh, double)
SKIFF_REGISTER_UNARY_KERNEL(atanh, Atanh, double)
SKIFF_REGISTER_UNARY_KERNEL(expm1, Expm1, double, int, int64_t)
SKIFF_REGISTER_UNARY_KERNEL(log, Log, double, int, int64_t)
SKIFF_REGISTER_UNARY_KERNEL(log2, Log2, double, int, int64_t)
SKIFF_REGISTER_UNARY_KERNEL(log10, Log10, double, int, int64_t)
SKIFF_REGISTER_UNARY_KERNEL(log1p, Log1p, double, int, int64_t)
SKIFF_REGISTER_UNARY_KERNEL(increment, Increment, double, int, int64_t)

SKIFF_REGISTER_IN_BOTH_LAYOUTS(exp, (VectorKernel<T, Exp<T>, simd::Exp>), double, int, int64_t)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(erf, (VectorKernel<T, Erf<T>, simd::Erf>), double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(pow, PowKernel<T>, double, int, int64_t)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(scale, ScaleKernel<T>, double, bool, uint8_t, int8_t, int16_t, int,
                               int64_t)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(clip, ClipKernel<T>, double, int, int64_t)

}  // namespace skiff::phi
