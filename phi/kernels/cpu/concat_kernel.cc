#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/concat_and_split.h"

namespace skiff::phi {
namespace {

void SplitKernel(const CPUContext& dev_ctx, const DenseTensor& x, const IntArray& /*sections*/,
                 int /*num*/, int axis, MutableTensorList out) {
  funcs::Split(dev_ctx, x, axis, out);
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(concat, CPU, ALL_LAYOUT, funcs::Concat) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(concat, CPU, NHWC, funcs::Concat) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(stack, CPU, ALL_LAYOUT, funcs::Concat) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(split, CPU, ALL_LAYOUT, SplitKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(split, CPU, NHWC, SplitKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(unstack, CPU, ALL_LAYOUT, funcs::Split) {}

}  // namespace skiff::phi
