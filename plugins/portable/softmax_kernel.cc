#include "plugins/portable/broadcast.h"
#include "plugins/portable/items/cross_entropy.h"
#include "plugins/portable/move.h"

namespace skiff::phi::portable {
namespace {

template <typename T, bool kLogarithm>
void SoftmaxKernel(const CustomContext& dev_ctx, const DenseTensor& x, int axis, DenseTensor* out) {
  const auto [outer, size, inner] = SplitAtAxis(x, axis);
  const DDim dims = {outer, size, inner};
  const AxisSet along = AxisSet().set(1);
  ScratchGuard scratch(dev_ctx);
  T* largest = scratch.Alloc<T>(outer * inner);
  T* sums = scratch.Alloc<T>(outer * inner);
  Reduce(dev_ctx, {kMaximumOrNan}, dims, along, x.data<T>(), nullptr, largest);
  Reduce(dev_ctx, {kAdd, kExponential}, dims, along, x.data<T>(), largest, sums);
  Launch<Softmax<T>>(dev_ctx, x.numel(), {ToIndex(size), ToIndex(inner), kLogarithm}, x, largest,
                     sums, out);
}

template <typename T, bool kLogarithm>
void SoftmaxGradKernel(const CustomContext& dev_ctx, const DenseTensor& out,
                       const DenseTensor& out_grad, int axis, DenseTensor* x_grad) {
  const auto [outer, size, inner] = SplitAtAxis(out, axis);
  ScratchGuard scratch(dev_ctx);
  const T* terms = out_grad.data<T>();
  if (!kLogarithm) {
    T* products = scratch.Alloc<T>(out.numel());
    Apply(dev_ctx, kMultiply, out.numel(), out.data<T>(), terms, products);
    terms = products;
  }
  T* sums = scratch.Alloc<T>(outer * inner);
  Reduce(dev_ctx, {kAdd}, {outer, size, inner}, AxisSet().set(1), terms, nullptr, sums);
  Launch<SoftmaxGrad<T>>(dev_ctx, out.numel(), {ToIndex(size), ToIndex(inner), kLogarithm}, out,
                         out_grad, sums, x_grad);
}

CrossEntropyParams Describe(const DenseTensor& softmax, const DenseTensor& label, bool soft_label,
                            bool use_softmax, int ignore_index, int axis) {
  const AxisSplit split = SplitAtAxis(softmax, axis);
  return {.size = ToIndex(split.size),
          .inner = ToIndex(split.inner),
          .soft = soft_label,
          .label_dtype = static_cast<int>(label.dtype()),
          .ignored = ignore_index,
          .from_logits = use_softmax};
}

template <typename T, typename Context>
void CrossEntropyKernel(const Context& dev_ctx, const DenseTensor& logits, const DenseTensor& label,
                        bool soft_label, bool use_softmax, int ignore_index, int axis,
                        DenseTensor* softmax, DenseTensor* loss) {
  use_softmax ? SoftmaxKernel<T, false>(dev_ctx, logits, axis, softmax)
              : Copy(dev_ctx, logits, softmax);
  const auto params = Describe(logits, label, soft_label, use_softmax, ignore_index, axis);
  ScratchGuard scratch(dev_ctx);
  Long* reported = scratch.Alloc<Long>(1);
  Fill(dev_ctx, DataType::INT64, 1, ignore_index, reported);
  Launch<CrossEntropy<T>>(dev_ctx, loss->numel(), params, *softmax, label, loss, reported);
  if (soft_label) return;
  // An item cannot throw. The wait costs little, since the host is about to read the loss anyway.
  Long stray = 0;
  dev_ctx.stream().Copy(CPUPlace(), &stray, dev_ctx.GetPlace(), reported, sizeof(stray));
  dev_ctx.Wait();
  PADDLE_ENFORCE_EQ(
      stray, ignore_index,
      errors::OutOfRange("Label holds %d, but there are %d classes and ignore_index is %d", stray,
                         params.size, ignore_index));
}

template <typename T, typename Context>
void CrossEntropyGradKernel(const Context& dev_ctx, const DenseTensor& label,
                            const DenseTensor& softmax, const DenseTensor& loss_grad,
                            bool soft_label, bool use_softmax, int ignore_index, int axis,
                            DenseTensor* logits_grad) {
  Launch<CrossEntropyGrad<T>>(dev_ctx, softmax.numel(),
                              Describe(softmax, label, soft_label, use_softmax, ignore_index, axis),
                              softmax, label, loss_grad, logits_grad);
}

}  // namespace

SKIFF_REGISTER_PORTABLE(softmax, (SoftmaxKernel<T, false>), float, double) {}
SKIFF_REGISTER_PORTABLE(log_softmax, (SoftmaxKernel<T, true>), float, double) {}
SKIFF_REGISTER_PORTABLE(softmax_grad, (SoftmaxGradKernel<T, false>), float, double) {}
SKIFF_REGISTER_PORTABLE(log_softmax_grad, (SoftmaxGradKernel<T, true>), float, double) {}
PD_REGISTER_PORTABLE_KERNEL(cross_entropy_with_softmax, CrossEntropyKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(cross_entropy_with_softmax_grad, CrossEntropyGradKernel, float,
                            double) {}

}  // namespace skiff::phi::portable
