// The gradients of activations and other functions of each element. At a kink, the slope is that
// of the side which Paddle takes.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "skiff/phi/kernels/cpu/simd/activation.h"
#include "skiff/phi/kernels/funcs/gradient.h"
#include "skiff/phi/kernels/funcs/unary.h"

namespace skiff::phi {
namespace {

using enum Activation::Kind;

// clang-format off
template <typename T> T Square(T x) { return x * x; }
template <typename T> T Sigmoid(T x) { return 1 / (1 + std::exp(-x)); }

template <typename T> T EluSlope(T x, float alpha) { return x > 0 ? 1 : alpha * std::exp(x); }
template <typename T> T SeluSlope(T out, float scale, float alpha) {
  return out > 0 ? scale : out + T{scale} * alpha;
}
template <typename T> T CeluSlope(T x, float alpha) { return x > 0 ? 1 : std::exp(x / alpha); }
template <typename T> T LogSigmoidSlope(T x) { return Sigmoid(-x); }
template <typename T> T SoftsignSlope(T x) { return 1 / Square(1 + std::abs(x)); }
template <typename T> T TanhShrinkSlope(T x) { return Square(std::tanh(x)); }
template <typename T> T ShrinkSlope(T x, float threshold) { return std::abs(x) > threshold; }
template <typename T> T AbsSlope(T x) { return (x > 0) - (x < 0); }
template <typename T> T SquareSlope(T x) { return 2 * x; }
template <typename T> T SqrtSlope(T out) { return T{0.5} / out; }
template <typename T> T RsqrtSlope(T out) { return T{-0.5} * out * out * out; }
template <typename T> T ReciprocalSlope(T out) { return -out * out; }
template <typename T> T ErfSlope(T x) {
  return 2 * std::numbers::inv_sqrtpi_v<T> * std::exp(-x * x);
}
template <typename T> T ExpSlope(T out) { return out; }
template <typename T> T Expm1Slope(T out) { return out + 1; }
template <typename T> T LogSlope(T x) { return 1 / x; }
template <typename T> T Log2Slope(T x) { return std::numbers::log2e_v<T> / x; }
template <typename T> T Log10Slope(T x) { return std::numbers::log10e_v<T> / x; }
template <typename T> T Log1pSlope(T x) { return 1 / (1 + x); }
template <typename T> T SinSlope(T x) { return std::cos(x); }
template <typename T> T CosSlope(T x) { return -std::sin(x); }
template <typename T> T TanSlope(T x) { return 1 / Square(std::cos(x)); }
template <typename T> T AsinSlope(T x) { return 1 / std::sqrt(1 - x * x); }
template <typename T> T AcosSlope(T x) { return -AsinSlope(x); }
template <typename T> T AtanSlope(T x) { return 1 / (1 + x * x); }
template <typename T> T SinhSlope(T x) { return std::cosh(x); }
template <typename T> T CoshSlope(T x) { return std::sinh(x); }
template <typename T> T AsinhSlope(T x) { return 1 / std::sqrt(x * x + 1); }
template <typename T> T AcoshSlope(T x) { return 1 / std::sqrt(x * x - 1); }
template <typename T> T AtanhSlope(T x) { return 1 / (1 - x * x); }
// clang-format on

template <typename T>
T SoftplusSlope(T x, float beta, float threshold) {
  return beta * x > threshold ? 1 : Sigmoid(beta * x);
}

template <typename T>
T MishSlope(T x, float threshold) {
  const T gate = std::tanh(x > threshold ? x : std::log1p(std::exp(x)));
  return gate + x * (1 - gate * gate) * SoftplusSlope(x, 1, threshold);
}

template <typename T>
T ScaledTanhSlope(T x, float inner, float outer) {
  return (1 - Square(std::tanh(inner * x))) * inner * outer;
}

template <typename T>
T ThresholdedReluSlope(T x, float threshold, float /*value*/) {
  return x > threshold;
}

template <typename T>
T PowSlope(T x, T exponent) {
  return exponent == 0 ? 0 : exponent * std::pow(x, exponent - 1);
}

template <typename T>
T ClipSlope(T x, T low, T high) {
  return x > low && x < high;
}

// `saved` is as for simd::ActivationGrad.
double ActivationSlope(double saved, const Activation& activation) {
  const double x = saved;
  const double out = saved;
  switch (activation.kind) {
    case kIdentity:
      break;
    case kRelu:
      return x > 0 ? 1 : 0;
    case kClip:
      return ClipSlope<double>(x, activation.alpha, activation.beta);
    case kLeakyRelu:
      return x < 0 ? activation.alpha : 1;
    case kHardSigmoid:
      return activation.alpha * ClipSlope(out, 0.0, 1.0);
    case kHardSwish:
      return x > -3 ? (x < 3 ? x / 3 + 0.5 : 1) : 0;
    case kSigmoid:
      return out * (1 - out);
    case kSwish:
      return Sigmoid(x) * (1 + x * Sigmoid(-x));
    case kTanh:
      return 1 - out * out;
    case kGelu: {
      const double scaled = x / std::numbers::sqrt2;
      return (std::erfc(-scaled) + scaled * ErfSlope(scaled)) / 2;
    }
    case kGeluTanh: {
      const double factor = 2 * std::sqrt(2 / std::numbers::pi);
      const double gate = Sigmoid(factor * (x + 0.044715 * x * x * x));
      return gate + x * gate * (1 - gate) * factor * (1 + 3 * 0.044715 * x * x);
    }
  }
  return 1;
}

void Apply(const CPUContext& dev_ctx, const Activation& activation, const DenseTensor& saved,
           const DenseTensor& out_grad, DenseTensor* x_grad) {
  if (out_grad.dtype() == DataType::FLOAT64) {
    return funcs::UnaryGrad<ActivationSlope>::Kernel(dev_ctx, saved, out_grad, activation, x_grad);
  }
  funcs::MapGradRuns<float>(dev_ctx, saved, out_grad, x_grad,
                            [&](const float* at, const float* from, float* to, int64_t count) {
                              simd::ActivationGrad(activation, at, from, to, count);
                            });
}

template <Activation::Kind kKind, typename... Attributes>
void ActivationGradKernel(const CPUContext& dev_ctx, const DenseTensor& saved,
                          const DenseTensor& out_grad, Attributes... attributes,
                          DenseTensor* x_grad) {
  Apply(dev_ctx, {kKind, attributes...}, saved, out_grad, x_grad);
}

void Relu6GradKernel(const CPUContext& dev_ctx, const DenseTensor& out, const DenseTensor& out_grad,
                     DenseTensor* x_grad) {
  Apply(dev_ctx, {kClip, 0, 6}, out, out_grad, x_grad);
}

void GeluGradKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& out_grad,
                    bool approximate, DenseTensor* x_grad) {
  Apply(dev_ctx, {approximate ? kGeluTanh : kGelu}, x, out_grad, x_grad);
}

template <typename T>
void ClipGradKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& out_grad,
                    const Scalar& min, const Scalar& max, DenseTensor* x_grad) {
  funcs::UnaryGrad<ClipSlope<T>>::Kernel(dev_ctx, x, out_grad, min.to<T>(), max.to<T>(), x_grad);
}

template <typename T>
void PowGradKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& out_grad,
                   const Scalar& factor, DenseTensor* x_grad) {
  if (factor.to<T>() == 2) {
    return funcs::UnaryGrad<SquareSlope<T>>::Kernel(dev_ctx, x, out_grad, x_grad);
  }
  funcs::UnaryGrad<PowSlope<T>>::Kernel(dev_ctx, x, out_grad, factor.to<T>(), x_grad);
}

void StepGradKernel(const CPUContext& dev_ctx, const DenseTensor& /*out_grad*/,
                    DenseTensor* x_grad) {
  funcs::AllocZeros(dev_ctx, x_grad);
}

}  // namespace

SKIFF_REGISTER_IN_BOTH_LAYOUTS(relu_grad, ActivationGradKernel<kRelu>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(relu6_grad, Relu6GradKernel, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(brelu_grad, (ActivationGradKernel<kClip, float, float>), double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(leaky_relu_grad, (ActivationGradKernel<kLeakyRelu, float>), double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(hard_sigmoid_grad,
                               (ActivationGradKernel<kHardSigmoid, float, float>), double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(hard_swish_grad, ActivationGradKernel<kHardSwish>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(sigmoid_grad, ActivationGradKernel<kSigmoid>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(swish_grad, ActivationGradKernel<kSwish>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(silu_grad, ActivationGradKernel<kSwish>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(tanh_grad, ActivationGradKernel<kTanh>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(gelu_grad, GeluGradKernel, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(clip_grad, ClipGradKernel<T>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(pow_grad, PowGradKernel<T>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(step_grad, StepGradKernel, double)

SKIFF_REGISTER_UNARY_GRAD_KERNEL(elu_grad, EluSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(selu_grad, SeluSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(celu_grad, CeluSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(logsigmoid_grad, LogSigmoidSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(softsign_grad, SoftsignSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(tanh_shrink_grad, TanhShrinkSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(hard_shrink_grad, ShrinkSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(softshrink_grad, ShrinkSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(abs_grad, AbsSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(square_grad, SquareSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(sqrt_grad, SqrtSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(rsqrt_grad, RsqrtSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(reciprocal_grad, ReciprocalSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(erf_grad, ErfSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(exp_grad, ExpSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(expm1_grad, Expm1Slope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(log_grad, LogSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(log2_grad, Log2Slope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(log10_grad, Log10Slope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(log1p_grad, Log1pSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(sin_grad, SinSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(cos_grad, CosSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(tan_grad, TanSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(asin_grad, AsinSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(acos_grad, AcosSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(atan_grad, AtanSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(sinh_grad, SinhSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(cosh_grad, CoshSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(asinh_grad, AsinhSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(acosh_grad, AcoshSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(atanh_grad, AtanhSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(softplus_grad, SoftplusSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(mish_grad, MishSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(stanh_grad, ScaledTanhSlope)
SKIFF_REGISTER_UNARY_GRAD_KERNEL(thresholded_relu_grad, ThresholdedReluSlope)

}  // namespace skiff::phi
