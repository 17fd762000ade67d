#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/channel_affine.h"

namespace skiff::phi {
namespace {

template <typename T, typename Context>
void AffineChannelKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& scale,
                         const DenseTensor& bias, DataFormat format, DenseTensor* out) {
  funcs::ChannelAffine(dev_ctx, SplitAtAxis(x, ChannelAxis(format, x.rank())), x.data<T>(),
                       scale.data<T>(), bias.data<T>(), dev_ctx.template Alloc<T>(out));
}

}  // namespace

PD_REGISTER_KERNEL(affine_channel, CPU, ALL_LAYOUT, AffineChannelKernel, float, double) {}
PD_REGISTER_KERNEL(affine_channel, CPU, NHWC, AffineChannelKernel, float) {}

}  // namespace skiff::phi
