#include "skiff/phi/core/device_context.h"
#include "skiff/phi/core/kernel_registry.h"
#include "skiff/phi/core/tensor_array.h"

namespace skiff::phi {
namespace {

void SelectInputKernel(const DeviceContext& dev_ctx, TensorList x, int index, DenseTensor* out) {
  Copy(dev_ctx, *x[index], out);
}

void SelectArrayKernel(const DeviceContext& /*dev_ctx*/, TensorSpan<const TensorArray> x, int index,
                       TensorArray* out) {
  out->elements() = x[index]->elements();
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(select_input, ALL_BACKEND, ALL_LAYOUT, SelectInputKernel) {}
// Arrays stay on the host.
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(select_input, CPU, ALL_LAYOUT, SelectArrayKernel) {}

}  // namespace skiff::phi
