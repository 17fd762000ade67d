#include "plugins/portable/items/softmax.h"
#include "plugins/portable/reduce.h"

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

}  // namespace

SKIFF_REGISTER_PORTABLE(softmax, (SoftmaxKernel<T, false>), float, double) {}
SKIFF_REGISTER_PORTABLE(log_softmax, (SoftmaxKernel<T, true>), float, double) {}

}  // namespace skiff::phi::portable
