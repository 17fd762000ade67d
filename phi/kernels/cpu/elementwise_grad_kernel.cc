// An operand's gradient is worked out at the shape of Out, and summed where the operand was
// stretched. That of Y comes first, since x_grad may have the memory of out_grad.
#include <cmath>

#include "skiff/phi/infermeta/elementwise.h"
#include "skiff/phi/kernels/funcs/broadcast.h"
#include "skiff/phi/kernels/funcs/broadcast_strides.h"
#include "skiff/phi/kernels/funcs/gradient.h"
#include "skiff/phi/kernels/funcs/unary.h"

namespace skiff::phi {
namespace {

using funcs::BlockFunction;

// clang-format off
template <typename T> T Negate(T x) { return -x; }
template <typename T> T Multiply(T x, T y) { return x * y; }

template <typename T> T DivideByX(T /*x*/, T y) { return 1 / y; }
template <typename T> T DivideByY(T x, T y) { return -(x / y) / y; }
template <typename T> T ModuloByX(T /*x*/, T /*y*/) { return 1; }
template <typename T> T ModuloByY(T x, T y) { return -std::floor(x / y); }
template <typename T> T PowerByX(T x, T y) { return y == 0 ? 0 : y * std::pow(x, y - 1); }
template <typename T> T PowerByY(T x, T y) { return x == 0 ? 0 : std::log(x) * std::pow(x, y); }
// clang-format on

// 1 where `sign` * (x - y) is positive, and so many halves at a tie.
template <typename T, int kSign, int kHalvesAtTie>
T Wins(T x, T y) {
  return x == y ? T{0.5} * kHalvesAtTie : kSign * x > kSign * y;
}

// How an operand, or its gradient, is read at the shape of Out. It starts at the axis `first`.
DDim Stretched(const DenseTensor& operand, int first, const DenseTensor& out_grad) {
  return funcs::BroadcastStrides(operand.dims(), Strides(operand), out_grad.rank(), first);
}

void AddGradKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                   const DenseTensor& out_grad, int axis, DenseTensor* x_grad,
                   DenseTensor* y_grad) {
  const Alignment first = AlignOperands(x.dims(), y.dims(), axis);
  for (const auto& [grad, start] : {std::pair(y_grad, first.y), std::pair(x_grad, first.x)}) {
    if (grad != nullptr) funcs::SumInto(dev_ctx, out_grad, Stretched(*grad, start, out_grad), grad);
  }
}

template <typename T>
void SubtractGradKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                        const DenseTensor& out_grad, int axis, DenseTensor* x_grad,
                        DenseTensor* y_grad) {
  AddGradKernel(dev_ctx, x, y, out_grad, axis, x_grad, y_grad);
  if (y_grad != nullptr) funcs::Unary<Negate<T>>::Kernel(dev_ctx, *y_grad, y_grad);
}

template <typename T>
void MultiplyGradKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                        const DenseTensor& out_grad, int axis, DenseTensor* x_grad,
                        DenseTensor* y_grad) {
  const auto chain = [&](const DenseTensor& other, int other_first, int first, DenseTensor* grad) {
    if (grad == nullptr) return;
    const auto multiply = [&](DenseTensor* products) {
      if (out_grad.numel() == 0) return;
      funcs::Broadcast(dev_ctx, funcs::VectorBlock<T, Multiply<T>, simd::BinaryOp::kMultiply>,
                       out_grad, Strides(out_grad), other, Stretched(other, other_first, out_grad),
                       products);
    };
    dev_ctx.Alloc(grad);
    if (grad->dims() == out_grad.dims()) return multiply(grad);
    ScratchGuard scratch(dev_ctx);
    DenseTensor products = funcs::ScratchLike(out_grad, &scratch);
    multiply(&products);
    funcs::SumInto(dev_ctx, products, Stretched(*grad, first, out_grad), grad);
  };
  const Alignment first = AlignOperands(x.dims(), y.dims(), axis);
  chain(x, first.x, first.y, y_grad);
  chain(y, first.y, first.x, x_grad);
}

struct Slopes {
  BlockFunction by_x;
  BlockFunction by_y;
};

void BinaryGrad(const CPUContext& dev_ctx, Slopes functions, const DenseTensor& x,
                const DenseTensor& y, const DenseTensor& out_grad, int axis, DenseTensor* x_grad,
                DenseTensor* y_grad) {
  ScratchGuard scratch(dev_ctx);
  DenseTensor slopes = funcs::ScratchLike(out_grad, &scratch);
  const auto chain = [&](BlockFunction slope, int first, DenseTensor* grad) {
    if (grad == nullptr) return;
    if (slopes.numel() > 0) funcs::Broadcast(dev_ctx, slope, x, y, axis, &slopes);
    funcs::ApplyChainRule(dev_ctx, &slopes, out_grad, Stretched(*grad, first, out_grad), grad);
  };
  const Alignment first = AlignOperands(x.dims(), y.dims(), axis);
  chain(functions.by_y, first.y, y_grad);
  chain(functions.by_x, first.x, x_grad);
}

template <typename T, auto kByX, auto kByY>
constexpr Slopes kSlopes = {funcs::ScalarBlock<T, kByX>, funcs::ScalarBlock<T, kByY>};

template <typename T, auto kByX, auto kByY>
void BinaryGradKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                      const DenseTensor& out_grad, int axis, DenseTensor* x_grad,
                      DenseTensor* y_grad) {
  BinaryGrad(dev_ctx, kSlopes<T, kByX, kByY>, x, y, out_grad, axis, x_grad, y_grad);
}

template <typename T, int kSign>
void ExtremumGradKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& y,
                        const DenseTensor& out_grad, int axis, bool as_paddle3, DenseTensor* x_grad,
                        DenseTensor* y_grad) {
  const Slopes slopes = as_paddle3 ? kSlopes<T, Wins<T, kSign, 1>, Wins<T, -kSign, 1>>
                                   : kSlopes<T, Wins<T, kSign, 0>, Wins<T, -kSign, 2>>;
  BinaryGrad(dev_ctx, slopes, x, y, out_grad, axis, x_grad, y_grad);
}

template <typename T>
void WhereGradKernel(const CPUContext& dev_ctx, const DenseTensor& condition,
                     const DenseTensor& /*x*/, const DenseTensor& /*y*/,
                     const DenseTensor& out_grad, DenseTensor* x_grad, DenseTensor* y_grad) {
  const auto strides = [&](const DenseTensor& tensor) {
    return funcs::TrailingBroadcastStrides(tensor.dims(), out_grad.rank());
  };
  const funcs::StridedLoop<2> loop(out_grad.dims(), {strides(condition), strides(out_grad)});
  ScratchGuard scratch(dev_ctx);
  DenseTensor chosen = funcs::ScratchLike(out_grad, &scratch);
  const bool* flags = condition.data<bool>();
  const T* from = out_grad.data<T>();
  T* to = chosen.data<T>();
  for (const bool is_x : {false, true}) {
    DenseTensor* grad = is_x ? x_grad : y_grad;
    if (grad == nullptr) continue;
    loop.ForEach([&](const auto& at) { to[at[1]] = flags[at[0]] == is_x ? from[at[1]] : 0; });
    funcs::SumInto(dev_ctx, chosen, strides(*grad), grad);
  }
}

}  // namespace

#define KERNEL(function) (BinaryGradKernel<T, function##ByX<T>, function##ByY<T>>)

SKIFF_REGISTER_IN_BOTH_LAYOUTS(elementwise_add_grad, AddGradKernel, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(elementwise_sub_grad, SubtractGradKernel<T>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(elementwise_mul_grad, MultiplyGradKernel<T>, double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(elementwise_div_grad, KERNEL(Divide), double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(elementwise_max_grad, (ExtremumGradKernel<T, 1>), double)
SKIFF_REGISTER_IN_BOTH_LAYOUTS(elementwise_min_grad, (ExtremumGradKernel<T, -1>), double)
SKIFF_REGISTER_ROW_MAJOR(elementwise_mod_grad, KERNEL(Modulo), float, double)
SKIFF_REGISTER_ROW_MAJOR(elementwise_pow_grad, KERNEL(Power), float, double)
SKIFF_REGISTER_ROW_MAJOR(where_grad, WhereGradKernel<T>, float, double)

}  // namespace skiff::phi
