#include "plugins/portable/broadcast.h"
#include "plugins/portable/items/real_arithmetic.h"
#include "skiff/phi/infermeta/elementwise.h"
#include "skiff/phi/infermeta/unary.h"

namespace skiff::phi::portable {
namespace {

template <typename Item>
void Broadcast(const CustomContext& dev_ctx, int function, const DenseTensor& x,
               const DenseTensor& y, int axis, DenseTensor* out) {
  const Alignment first = AlignOperands(x.dims(), y.dims(), axis);
  const Walk walk = MakeWalk(out->dims(), {StretchedStrides(x.dims(), out->rank(), first.x),
                                           StretchedStrides(y.dims(), out->rank(), first.y)});
  Launch<Item>(dev_ctx, out->numel(), {function, walk}, x, y, out);
}

template <typename Item, int kFunction>
void BinaryKernel(const CustomContext& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                  int axis, DenseTensor* out) {
  Broadcast<Item>(dev_ctx, kFunction, x, y, axis, out);
}

template <typename T, int kFunction, int kKeepingNan>
void ExtremeKernel(const CustomContext& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                   int axis, bool keeps_nan, DenseTensor* out) {
  Broadcast<Arithmetic<T>>(dev_ctx, keeps_nan ? kKeepingNan : kFunction, x, y, axis, out);
}

template <typename T, typename Context>
void PReluKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& alpha,
                 PReluMode mode, DataFormat format, DenseTensor* out) {
  DDim slopes = DDim::Filled(x.rank(), 1);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if ((mode == PReluMode::kElement && axis > 0) ||
        (mode == PReluMode::kChannel && axis == ChannelAxis(format, x.rank()))) {
      slopes[axis] = x.dims()[axis];
    }
  }
  const Walk walk = MakeWalk(x.dims(), {Strides(x), StretchedStrides(slopes, x.rank())});
  Launch<Arithmetic<T>>(dev_ctx, x.numel(), {kLeak, walk}, x, alpha, out);
}

// In the order of the terms, of which the empty ones are skipped.
template <typename T, typename Context>
void SumKernel(const Context& dev_ctx, TensorList terms, DenseTensor* out) {
  T* sum = dev_ctx.template Alloc<T>(out);
  const T* so_far = nullptr;
  for (const DenseTensor* term : terms) {
    if (term->numel() == 0) continue;
    if (so_far != nullptr) Apply(dev_ctx, kAdd, out->numel(), so_far, term->data<T>(), sum);
    so_far = so_far != nullptr ? sum : term->data<T>();
  }
  if (so_far != nullptr) CopyElements(dev_ctx, out->numel(), so_far, sum);
}

// An operand's gradient is worked out at the shape of Out, and summed where the operand was
// stretched. That of Y comes first, since x_grad may have the memory of out_grad.
template <typename T, int kFunction>
void BinaryGradKernel(const CustomContext& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                      const DenseTensor& out_grad, int axis, DenseTensor* x_grad,
                      DenseTensor* y_grad) {
  constexpr bool kIsLinear = kFunction == kAdd || kFunction == kSubtract;
  const DDim& dims = out_grad.dims();
  const Alignment first = AlignOperands(x.dims(), y.dims(), axis);
  const DDim x_strides = StretchedStrides(x.dims(), dims.size(), first.x);
  const DDim y_strides = StretchedStrides(y.dims(), dims.size(), first.y);
  for (DenseTensor* grad : {y_grad, x_grad}) {
    if (grad == nullptr) continue;
    const bool of_y = grad == y_grad;
    T* sums = dev_ctx.Alloc<T>(grad);
    const T* terms = out_grad.data<T>();
    ScratchGuard scratch(dev_ctx);
    T* work =
        kIsLinear || grad->numel() == dims.Product() ? sums : scratch.Alloc<T>(dims.Product());
    const auto combine = [&](int function, const DenseTensor& operand, const DDim& strides) {
      Apply(dev_ctx, function, dims, std::exchange(terms, work), RowMajorStrides(dims),
            operand.data<T>(), strides, work);
    };
    if (!kIsLinear) of_y ? combine(kMultiply, x, x_strides) : combine(kFunction, y, y_strides);
    if (kFunction == kDivide && of_y) {
      combine(kDivide, y, y_strides);
      combine(kDivide, y, y_strides);
    }
    const int sign = of_y && (kFunction == kSubtract || kFunction == kDivide) ? -1 : 1;
    SumStretched(dev_ctx, dims, terms, of_y ? y_strides : x_strides, sums, sign);
  }
}

}  // namespace

#define REGISTER_BINARY(name, item, function, ...) \
  SKIFF_REGISTER_PORTABLE(name, (BinaryKernel<item<T>, function>), __VA_ARGS__) {}

// Integers are divided on the CPU, which can refuse a zero.
REGISTER_BINARY(elementwise_add, Arithmetic, kAdd, float, double, int32_t, int64_t)
REGISTER_BINARY(elementwise_sub, Arithmetic, kSubtract, float, double, int32_t, int64_t)
REGISTER_BINARY(elementwise_mul, Arithmetic, kMultiply, float, double, int32_t, int64_t)
REGISTER_BINARY(elementwise_div, Arithmetic, kDivide, float, double)
REGISTER_BINARY(elementwise_pow, RealArithmetic, kRaise, float, double)
REGISTER_BINARY(elementwise_mod, RealArithmetic, kModulo, float, double)
REGISTER_BINARY(elementwise_floordiv, RealArithmetic, kFloorDivide, float, double)

SKIFF_REGISTER_PORTABLE(elementwise_max, (ExtremeKernel<T, kMaximum, kMaximumOrNan>), float, double,
                        int32_t, int64_t) {}
SKIFF_REGISTER_PORTABLE(elementwise_min, (ExtremeKernel<T, kMinimum, kMinimumOrNan>), float, double,
                        int32_t, int64_t) {}
PD_REGISTER_PORTABLE_KERNEL(prelu, PReluKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(sum, SumKernel, float, double, int32_t, int64_t) {}

SKIFF_REGISTER_PORTABLE(elementwise_add_grad, (BinaryGradKernel<T, kAdd>), float, double) {}
SKIFF_REGISTER_PORTABLE(elementwise_sub_grad, (BinaryGradKernel<T, kSubtract>), float, double) {}
SKIFF_REGISTER_PORTABLE(elementwise_mul_grad, (BinaryGradKernel<T, kMultiply>), float, double) {}
SKIFF_REGISTER_PORTABLE(elementwise_div_grad, (BinaryGradKernel<T, kDivide>), float, double) {}

}  // namespace skiff::phi::portable
