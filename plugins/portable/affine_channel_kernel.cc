#include "plugins/portable/items/affine_channel.h"
#include "plugins/portable/launch.h"

namespace skiff::phi::portable {
namespace {

template <typename T, typename Context>
void AffineChannelKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& scale,
                         const DenseTensor& bias, DataFormat format, DenseTensor* out) {
  const AxisSplit split = SplitAtAxis(x, ChannelAxis(format, x.rank()));
  Launch<AffineChannel<T>>(dev_ctx, x.numel(), {ToIndex(split.size), ToIndex(split.inner)}, x,
                           scale, bias, out);
}

}  // namespace

PD_REGISTER_PORTABLE_KERNEL(affine_channel, AffineChannelKernel, float, double) {}

}  // namespace skiff::phi::portable
