#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/channel_affine.h"

namespace skiff::phi::fused {
namespace {

template <typename T, typename Context>
void AffineReluKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& scale,
                      const DenseTensor& bias, DataFormat format, DenseTensor* out) {
  funcs::ChannelAffine(dev_ctx, SplitAtAxis(x, ChannelAxis(format, x.rank())), x.data<T>(),
                       scale.data<T>(), bias.data<T>(), dev_ctx.template Alloc<T>(out),
                       [](T y) { return y > 0 ? y : 0; });
}

}  // namespace

PD_REGISTER_KERNEL(fused_affine_relu, CPU, ALL_LAYOUT, AffineReluKernel, float) {}
PD_REGISTER_KERNEL(fused_affine_relu, CPU, NHWC, AffineReluKernel, float) {}

}  // namespace skiff::phi::fused
