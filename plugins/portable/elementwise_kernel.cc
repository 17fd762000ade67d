#include "plugins/portable/items/real_arithmetic.h"
#include "plugins/portable/launch.h"
#include "plugins/portable/walk.h"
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

}  // namespace skiff::phi::portable
