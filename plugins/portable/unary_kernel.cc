// The operators that map each element to another.
#include <cmath>

#include "plugins/portable/items/cast.h"
#include "plugins/portable/items/unary.h"
#include "plugins/portable/move.h"
#include "skiff/phi/infermeta/unary.h"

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
void DropoutKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor* /*seed_tensor*/,
                   float probability, DropoutMode mode, bool is_test, bool /*fix_seed*/,
                   int /*seed*/, DenseTensor* out, DenseTensor* /*mask*/) {
  PADDLE_ENFORCE(is_test, errors::Unimplemented("only the CPU drops elements"));
  const float kept = mode == DropoutMode::kDownscaleInInference ? 1 - probability : 1;
  ScaleKernel<T>(dev_ctx, x, kept, 0, true, out);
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
  const CastParams params = {static_cast<int>(x.dtype()), static_cast<int>(dtype), rounds};
  if (x.dtype() == DataType::FLOAT64 || dtype == DataType::FLOAT64) {
    return Launch<Cast<double>>(dev_ctx, x.numel(), params, x, out);
  }
  Launch<Cast<float>>(dev_ctx, x.numel(), params, x, out);
}

}  // namespace

// After the name come the function and the types of the attributes.
#define REGISTER_UNARY(name, ...) \
  SKIFF_REGISTER_PORTABLE(name, (UnaryKernel<T, __VA_ARGS__>), float, double) {}

REGISTER_UNARY(relu, kRelu)
REGISTER_UNARY(brelu, kClip, float, float)
REGISTER_UNARY(clip, kClip, const Scalar&, const Scalar&)
REGISTER_UNARY(leaky_relu, kLeakyRelu, float)
REGISTER_UNARY(hard_sigmoid, kHardSigmoid, float, float)
REGISTER_UNARY(hard_swish, kHardSwish)
REGISTER_UNARY(sigmoid, kSigmoid)
REGISTER_UNARY(swish, kSwish)
REGISTER_UNARY(silu, kSwish)
REGISTER_UNARY(tanh, kTanh)
REGISTER_UNARY(elu, kElu, float)
REGISTER_UNARY(selu, kSelu, float, float)
REGISTER_UNARY(softplus, kSoftplus, float, float)
REGISTER_UNARY(mish, kMish, float)
REGISTER_UNARY(abs, kAbs)
REGISTER_UNARY(sign, kSign)
REGISTER_UNARY(ceil, kCeil)
REGISTER_UNARY(floor, kFloor)
REGISTER_UNARY(square, kSquare)
REGISTER_UNARY(sqrt, kSqrt)
REGISTER_UNARY(rsqrt, kRsqrt)
REGISTER_UNARY(reciprocal, kReciprocal)
REGISTER_UNARY(exp, kExp)
REGISTER_UNARY(log, kLog)
REGISTER_UNARY(erf, kErf)
REGISTER_UNARY(sin, kSin)
REGISTER_UNARY(cos, kCos)

PD_REGISTER_PORTABLE_KERNEL(relu6, Relu6Kernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(gelu, GeluKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(scale, ScaleKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(dropout, DropoutKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(round, RoundKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(pow, PowKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(cast, CastKernel) {}

}  // namespace skiff::phi::portable
