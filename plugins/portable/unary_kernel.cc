// The operators that map each element to another, and their gradients.
#include <cmath>

#include "plugins/portable/items/unary_grad.h"
#include "plugins/portable/move.h"

namespace skiff::phi::portable {
namespace {

// For a function whose arguments, if it has any, are the operator's attributes.
template <typename T, int kFunction, typename... Attributes>
void UnaryKernel(const CustomContext& dev_ctx, const DenseTensor& x, Attributes... attributes,
                 DenseTensor* out) {
  using Item = std::conditional_t<kFunction <= kScale, Pointwise<T>, Math<T>>;
  Launch<Item>(dev_ctx, x.numel(), {kFunction, {ElementBits(attributes, kDataTypeOf<T>)...}}, x,
               out);
}

template <typename T, typename Context>
void Relu6Kernel(const Context& dev_ctx, const DenseTensor& x, DenseTensor* out) {
  UnaryKernel<T, kClip, float, float>(dev_ctx, x, 0, 6, out);
}

template <typename T, typename Context>
void GeluKernel(const Context& dev_ctx, const DenseTensor& x, bool approximate, DenseTensor* out) {
  Launch<Pointwise<T>>(dev_ctx, x.numel(), {approximate ? kGeluTanh : kGelu, {}}, x, out);
}

template <typename T, typename Context>
void ScaleKernel(const Context& dev_ctx, const DenseTensor& x, const Scalar& scale,
                 const Scalar& bias, bool bias_after_scale, DenseTensor* out) {
  const T before = bias_after_scale ? 0 : bias.to<T>();
  const T after = bias_after_scale ? bias.to<T>() : 0;
  UnaryKernel<T, kScale, T, T, T>(dev_ctx, x, before, scale.to<T>(), after, out);
}

template <typename T, typename Context>
void RoundKernel(const Context& dev_ctx, const DenseTensor& x, int decimals, bool halves_to_even,
                 DenseTensor* out) {
  const Long unit = ElementBits(std::pow(10.0, std::abs(static_cast<double>(decimals))), x.dtype());
  const Long one = ElementBits(1, x.dtype());
  Launch<Math<T>>(dev_ctx, x.numel(),
                  {halves_to_even ? kRoundToEven : kRound,
                   {decimals > 0 ? unit : one, decimals > 0 ? one : unit}},
                  x, out);
}

template <typename T, typename Context>
void PowKernel(const Context& dev_ctx, const DenseTensor& x, const Scalar& factor,
               DenseTensor* out) {
  if (factor.to<T>() == 2) return UnaryKernel<T, kSquare>(dev_ctx, x, out);
  UnaryKernel<T, kPower, const Scalar&>(dev_ctx, x, factor, out);
}

void CastKernel(const CustomContext& dev_ctx, const DenseTensor& x, DataType dtype, bool rounds,
                DenseTensor* out) {
  Convert(dev_ctx, x.numel(), x.dtype(), x.bytes(), dtype, dev_ctx.Alloc(out), rounds);
}

template <typename T, int kFunction, typename... Attributes>
void UnaryGradKernel(const CustomContext& dev_ctx, const DenseTensor& saved,
                     const DenseTensor& out_grad, Attributes... attributes, DenseTensor* x_grad) {
  Launch<Chain<T>>(dev_ctx, saved.numel(),
                   {kFunction, {ElementBits(attributes, kDataTypeOf<T>)...}}, saved, out_grad,
                   x_grad);
}

template <typename T, typename Context>
void Relu6GradKernel(const Context& dev_ctx, const DenseTensor& out, const DenseTensor& out_grad,
                     DenseTensor* x_grad) {
  UnaryGradKernel<T, kClip, float, float>(dev_ctx, out, out_grad, 0, 6, x_grad);
}

template <typename T, typename Context>
void GeluGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& out_grad,
                    bool approximate, DenseTensor* x_grad) {
  Launch<Chain<T>>(dev_ctx, x.numel(), {approximate ? kGeluTanh : kGelu, {}}, x, out_grad, x_grad);
}

}  // namespace

// After the name come the function and the types of the attributes.
#define REGISTER_UNARY(name, ...) \
  SKIFF_REGISTER_PORTABLE(name, (UnaryKernel<T, __VA_ARGS__>), float, double) {}
#define REGISTER_WITH_GRAD(name, ...) \
  REGISTER_UNARY(name, __VA_ARGS__)   \
  SKIFF_REGISTER_PORTABLE(name##_grad, (UnaryGradKernel<T, __VA_ARGS__>), float, double) {}

REGISTER_WITH_GRAD(relu, kRelu)
REGISTER_WITH_GRAD(brelu, kClip, float, float)
REGISTER_WITH_GRAD(clip, kClip, const Scalar&, const Scalar&)
REGISTER_WITH_GRAD(leaky_relu, kLeakyRelu, float)
REGISTER_WITH_GRAD(hard_sigmoid, kHardSigmoid, float, float)
REGISTER_WITH_GRAD(hard_swish, kHardSwish)
REGISTER_WITH_GRAD(sigmoid, kSigmoid)
REGISTER_WITH_GRAD(swish, kSwish)
REGISTER_WITH_GRAD(silu, kSwish)
REGISTER_WITH_GRAD(tanh, kTanh)
REGISTER_UNARY(elu, kElu, float)
REGISTER_UNARY(selu, kSelu, float, float)
REGISTER_UNARY(softplus, kSoftplus, float, float)
REGISTER_UNARY(mish, kMish, float)
REGISTER_WITH_GRAD(abs, kAbs)
REGISTER_UNARY(sign, kSign)
REGISTER_UNARY(ceil, kCeil)
REGISTER_UNARY(floor, kFloor)
REGISTER_WITH_GRAD(square, kSquare)
REGISTER_WITH_GRAD(sqrt, kSqrt)
REGISTER_UNARY(rsqrt, kRsqrt)
REGISTER_UNARY(reciprocal, kReciprocal)
REGISTER_WITH_GRAD(exp, kExp)
REGISTER_WITH_GRAD(log, kLog)
REGISTER_UNARY(erf, kErf)
REGISTER_UNARY(sin, kSin)
REGISTER_UNARY(cos, kCos)

PD_REGISTER_PORTABLE_KERNEL(relu6, Relu6Kernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(relu6_grad, Relu6GradKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(gelu, GeluKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(gelu_grad, GeluGradKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(scale, ScaleKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(round, RoundKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(pow, PowKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(cast, CastKernel) {}

}  // namespace skiff::phi::portable
