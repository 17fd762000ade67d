// These serve every backend, and run only where the executor cannot let Out share the memory of X.

#include "skiff/phi/core/device_context.h"
#include "skiff/phi/core/kernel_registry.h"

namespace skiff::phi {
namespace {

template <typename... Attributes>
void ViewKernel(const DeviceContext& dev_ctx, const DenseTensor& x, Attributes... /*unused*/,
                DenseTensor* out) {
  dev_ctx.CopyBytes(dev_ctx.Alloc(out), x.bytes(), x.nbytes());
}

void ViewGradKernel(const DeviceContext& dev_ctx, const DenseTensor& /*x*/,
                    const DenseTensor& out_grad, DenseTensor* x_grad) {
  ViewKernel<>(dev_ctx, out_grad, x_grad);
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(assign, ALL_BACKEND, ALL_LAYOUT, ViewKernel<>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(assign, ALL_BACKEND, NHWC, ViewKernel<>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(reshape, ALL_BACKEND, ALL_LAYOUT, ViewKernel<const IntArray&>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(squeeze, ALL_BACKEND, ALL_LAYOUT, ViewKernel<const IntArray&>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(unsqueeze, ALL_BACKEND, ALL_LAYOUT, ViewKernel<const IntArray&>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(flatten_to_matrix, ALL_BACKEND, ALL_LAYOUT, ViewKernel<int>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(flatten, ALL_BACKEND, ALL_LAYOUT, (ViewKernel<int, int>)) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(reshape_grad, ALL_BACKEND, ALL_LAYOUT, ViewGradKernel) {}

}  // namespace skiff::phi
