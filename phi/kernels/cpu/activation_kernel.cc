#include <algorithm>
#include <cmath>
#include <numbers>

#include "skiff/phi/infermeta/unary.h"
#include "skiff/phi/kernels/cpu/simd/activation.h"
#include "skiff/phi/kernels/funcs/broadcast.h"
#include "skiff/phi/kernels/funcs/gradient.h"
#include "skiff/phi/kernels/funcs/unary.h"

namespace skiff::phi {
namespace {

using enum Activation::Kind;

double Activate(const Activation& activation, double x) {
  const double alpha = activation.alpha;
  const double beta = activation.beta;
  switch (activation.kind) {
    case kIdentity:
      break;
    case kRelu:
      return x > 0 ? x : 0;
    case kClip:
      return std::min(std::max(x, alpha), beta);
    case kLeakyRelu:
      return x < 0 ? alpha * x : x;
    case kHardSigmoid:
      return std::clamp(alpha * x + beta, 0.0, 1.0);
    case kHardSwish:
      return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case kSigmoid:
      return 1 / (1 + std::exp(-x));
    case kSwish:
      return x / (1 + std::exp(-x));
    case kTanh:
      return std::tanh(x);
    case kGelu:
      return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case kGeluTanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
  }
  return x;
}

void Apply(const CPUContext& dev_ctx, const Activation& activation, const DenseTensor& x,
           DenseTensor* out) {
  if (x.dtype() == DataType::FLOAT32) {
    funcs::MapRuns<float>(dev_ctx, x, out, [&](const float* from, float* to, int64_t count) {
      simd::Activate(activation, from, to, count);
    });
    return;
  }
  funcs::MapRuns<double>(dev_ctx, x, out, [&](const double* from, double* to, int64_t count) {
    for (int64_t i = 0; i < count; ++i) to[i] = Activate(activation, from[i]);
  });
}

// For an Activation whose parameters, if it has any, are the operator's attributes.
template <Activation::Kind kKind, typename... Attributes>
void ActivationKernel(const CPUContext& dev_ctx, const DenseTensor& x, Attributes... attributes,
                      DenseTensor* out) {
  Apply(dev_ctx, {kKind, attributes...}, x, out);
}

void Relu6Kernel(const CPUContext& dev_ctx, const DenseTensor& x, DenseTensor* out) {
  Apply(dev_ctx, {kClip, 0, 6}, x, out);
}

void GeluKernel(const CPUContext& dev_ctx, const DenseTensor& x, bool approximate,
                DenseTensor* out) {
  Apply(dev_ctx, {approximate ? kGeluTanh : kGelu}, x, out);
}

template <typename T>
T Leak(T x, T slope) {
  return x > 0 ? x : x * slope;
}

DDim AlphaStrides(const DenseTensor& x, PReluMode mode, DataFormat format) {
  DDim alpha_strides = DDim::Filled(x.rank(), 0);
  if (mode == PReluMode::kChannel) alpha_strides[ChannelAxis(format, x.rank())] = 1;
  if (mode == PReluMode::kElement) {
    alpha_strides = RowMajorStrides(x.dims());
    alpha_strides[0] = 0;
  }
  return alpha_strides;
}

template <typename T, typename Context>
void PReluKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& alpha,
                 PReluMode mode, DataFormat format, DenseTensor* out) {
  funcs::Broadcast(dev_ctx, funcs::VectorBlock<T, Leak<T>, simd::BinaryOp::kLeak>, x, Strides(x),
                   alpha, AlphaStrides(x, mode, format), out);
}

// clang-format off
template <typename T> T LeakSlopeByX(T x, T alpha) { return x > 0 ? 1 : alpha; }
template <typename T> T LeakSlopeByAlpha(T x, T /*alpha*/) { return x > 0 ? 0 : x; }
// clang-format on

template <typename T, typename Context>
void PReluGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& alpha,
                     const DenseTensor& out_grad, PReluMode mode, DataFormat format,
                     DenseTensor* x_grad, DenseTensor* alpha_grad) {
  const DDim alpha_strides = AlphaStrides(x, mode, format);
  ScratchGuard scratch(dev_ctx);
  DenseTensor slopes = funcs::ScratchLike(x, &scratch);
  const auto chain = [&](funcs::BlockFunction slope, const DDim& strides, DenseTensor* grad) {
    if (grad == nullptr) return;
    if (x.numel() > 0)
      funcs::Broadcast(dev_ctx, slope, x, Strides(x), alpha, alpha_strides, &slopes);
    funcs::ApplyChainRule(dev_ctx, &slopes, out_grad, strides, grad);
  };
  chain(funcs::ScalarBlock<T, LeakSlopeByX<T>>, Strides(x), x_grad);
  chain(funcs::ScalarBlock<T, LeakSlopeByAlpha<T>>, alpha_strides, alpha_grad);
}

// The rest have no vector form.

template <typename T>
T Elu(T x, float alpha) {
  return x > 0 ? x : alpha * std::expm1(x);
}

template <typename T>
T Selu(T x, float scale, float alpha) {
  return scale * Elu(x, alpha);
}

template <typename T>
T Celu(T x, float alpha) {
  return x > 0 ? x : alpha * std::expm1(x / alpha);
}

template <typename T>
T Softplus(T x, float beta, float threshold) {
  return beta * x > threshold ? x : std::log1p(std::exp(beta * x)) / beta;
}

template <typename T>
T Mish(T x, float threshold) {
  return x * std::tanh(Softplus(x, 1, threshold));
}

template <typename T>
T LogSigmoid(T x) {
  return std::min(x, T{0}) - std::log1p(std::exp(-std::abs(x)));
}

template <typename T>
T Softsign(T x) {
  return x / (1 + std::abs(x));
}

template <typename T>
T ScaledTanh(T x, float inner, float outer) {
  return outer * std::tanh(inner * x);
}

template <typename T>
T TanhShrink(T x) {
  return x - std::tanh(x);
}

template <typename T>
T HardShrink(T x, float threshold) {
  return std::abs(x) <= threshold ? 0 : x;
}

template <typename T>
T SoftShrink(T x, float lambda) {
  return std::abs(x) <= lambda ? 0 : x - std::copysign(T{lambda}, x);
}

template <typename T>
T ThresholdedRelu(T x, float threshold, float value) {
  return x <= threshold ? value : x;
}

}  // namespace

SKIFF_REGISTER_IN_BOTH_LAYOUTS(relu, ActivationKernel<kRelu>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(relu6, Relu6Kernel, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(brelu, (ActivationKernel<kClip, float, float>), double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(leaky_relu, (ActivationKernel<kLeakyRelu, float>), double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(hard_sigmoid, (ActivationKernel<kHardSigmoid, float, float>), double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(hard_swish, ActivationKernel<kHardSwish>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(sigmoid, ActivationKernel<kSigmoid>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(swish, ActivationKernel<kSwish>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(silu, ActivationKernel<kSwish>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(tanh, ActivationKernel<kTanh>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(gelu, GeluKernel, double)

PD_REGISTER_KERNEL(prelu, CPU, ALL_LAYOUT, PReluKernel, float, double) {}
PD_REGISTER_KERNEL(prelu, CPU, NHWC, PReluKernel, float) {
  kernel->InputAt(1).SetDataLayout(DataLayout::NCHW);
}
PD_REGISTER_KERNEL(prelu_grad, CPU, ALL_LAYOUT, PReluGradKernel, float, double) {}
PD_REGISTER_KERNEL(prelu_grad, CPU, NHWC, PReluGradKernel, float) {
  kernel->InputAt(1).SetDataLayout(DataLayout::NCHW);
  kernel->OutputAt(1).SetDataLayout(DataLayout::NCHW);
}

SKIFF_REGISTER_UNARY_KERNEL(elu, Elu, double)
SKIFF_REGISTER_UNARY_KERNEL(selu, Selu, double)
SKIFF_REGISTER_UNARY_KERNEL(celu, Celu, double)
SKIFF_REGISTER_UNARY_KERNEL(softplus, Softplus, double)
SKIFF_REGISTER_UNARY_KERNEL(mish, Mish, double)
SKIFF_REGISTER_UNARY_KERNEL(logsigmoid, LogSigmoid, double)
SKIFF_REGISTER_UNARY_KERNEL(softsign, Softsign, double)
SKIFF_REGISTER_UNARY_KERNEL(stanh, ScaledTanh, double)
SKIFF_REGISTER_UNARY_KERNEL(tanh_shrink, TanhShrink, double)
SKIFF_REGISTER_UNARY_KERNEL(hard_shrink, HardShrink, double)
SKIFF_REGISTER_UNARY_KERNEL(softshrink, SoftShrink, double)
SKIFF_REGISTER_UNARY_KERNEL(thresholded_relu, ThresholdedRelu, double)

}  // namespace skiff::phi
