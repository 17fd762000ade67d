#include <algorithm>

#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/channel_affine.h"
#include "skiff/phi/kernels/funcs/channel_sums.h"
#include "skiff/phi/kernels/funcs/optional.h"

namespace skiff::phi {
namespace {

template <typename T, typename Context>
void AffineChannelKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& scale,
                         const DenseTensor& bias, DataFormat format, DenseTensor* out) {
  funcs::ChannelAffine(dev_ctx, SplitAtAxis(x, ChannelAxis(format, x.rank())), x.data<T>(),
                       scale.data<T>(), bias.data<T>(), dev_ctx.template Alloc<T>(out));
}

template <typename T, typename Context>
void AffineChannelGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& scale,
                             const DenseTensor& out_grad, DataFormat format, DenseTensor* x_grad,
                             DenseTensor* scale_grad, DenseTensor* bias_grad) {
  const AxisSplit split = SplitAtAxis(x, ChannelAxis(format, x.rank()));
  // The sums come first, since x_grad may have the memory of out_grad.
  funcs::ChannelSums(dev_ctx, split, out_grad.data<T>(), x.data<T>(),
                     funcs::AllocOrNull<T>(dev_ctx, bias_grad),
                     funcs::AllocOrNull<T>(dev_ctx, scale_grad));
  if (x_grad == nullptr) return;
  ScratchGuard scratch(dev_ctx);
  T* zeros = scratch.Alloc<T>(split.size);
  std::fill_n(zeros, split.size, T{0});
  funcs::ChannelAffine(dev_ctx, split, out_grad.data<T>(), scale.data<T>(), zeros,
                       dev_ctx.template Alloc<T>(x_grad));
}

}  // namespace

PD_REGISTER_KERNEL(affine_channel, CPU, ALL_LAYOUT, AffineChannelKernel, float, double) {}
PD_REGISTER_KERNEL(affine_channel, CPU, NHWC, AffineChannelKernel, float) {}
PD_REGISTER_KERNEL(affine_channel_grad, CPU, ALL_LAYOUT, AffineChannelGradKernel, float, double) {}
PD_REGISTER_KERNEL(affine_channel_grad, CPU, NHWC, AffineChannelGradKernel, float) {}

}  // namespace skiff::phi
