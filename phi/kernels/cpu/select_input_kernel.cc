#include "skiff/phi/core/tensor_array.h"
#include "skiff/phi/kernels/cpu/common.h"

namespace skiff::phi {
namespace {

void SelectInputKernel(const CPUContext& dev_ctx, TensorList x, int index, DenseTensor* out) {
  Copy(dev_ctx, *x[index], out);
}

void SelectArrayKernel(const CPUContext& /*dev_ctx*/, TensorSpan<const TensorArray> x, int index,
                       TensorArray* out) {
  out->elements() = x[index]->elements();
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(select_input, CPU, ALL_LAYOUT, SelectInputKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(select_input, CPU, ALL_LAYOUT, SelectArrayKernel) {}

}  // namespace skiff::phi
