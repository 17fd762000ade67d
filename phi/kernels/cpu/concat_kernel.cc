#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/concat_and_split.h"
#include "skiff/phi/kernels/funcs/strided_copy.h"

namespace skiff::phi {
namespace {

// Fills each part with the next elements of `x` in row-major order, whatever their layouts.
void DealInOrder(const CPUContext& dev_ctx, const DenseTensor& x, MutableTensorList parts) {
  ScratchGuard scratch(dev_ctx);
  auto* next = scratch.Alloc<std::byte>(static_cast<int64_t>(x.nbytes()));
  funcs::StridedCopy(dev_ctx, x.dims(), x.element_size(), x.bytes(), Strides(x), next,
                     RowMajorStrides(x.dims()));
  for (DenseTensor* part : parts) {
    funcs::GatherStrided(dev_ctx, next, RowMajorStrides(part->dims()), part);
    next += part->nbytes();
  }
}

void SplitKernel(const CPUContext& dev_ctx, const DenseTensor& x, const IntArray& /*sections*/,
                 int num, int axis, MutableTensorList out) {
  // Paddle's kernel finds no dimensions before a negative axis, and so takes X for a single row.
  // That is a fault, but a model that reaches it was trained on those answers.
  if (axis < 0 && num <= 0) return DealInOrder(dev_ctx, x, out);
  funcs::Split(dev_ctx, x, axis, out);
}

void JoinGradKernel(const CPUContext& dev_ctx, TensorList /*x*/, const DenseTensor& out_grad,
                    int axis, MutableTensorList x_grad) {
  funcs::Split(dev_ctx, out_grad, axis, x_grad);
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(concat, CPU, ALL_LAYOUT, funcs::Concat) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(concat, CPU, NHWC, funcs::Concat) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(stack, CPU, ALL_LAYOUT, funcs::Concat) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(split, CPU, ALL_LAYOUT, SplitKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(split, CPU, NHWC, SplitKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(unstack, CPU, ALL_LAYOUT, funcs::Split) {}

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(concat_grad, CPU, ALL_LAYOUT, JoinGradKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(concat_grad, CPU, NHWC, JoinGradKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(stack_grad, CPU, ALL_LAYOUT, JoinGradKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(unstack_grad, CPU, ALL_LAYOUT, funcs::Concat) {}

}  // namespace skiff::phi
