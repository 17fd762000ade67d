#include "plugins/portable/broadcast.h"
#include "plugins/portable/items/affine_channel.h"

namespace skiff::phi::portable {
namespace {

template <typename T, typename Context>
void AffineChannelKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& scale,
                         const DenseTensor& bias, DataFormat format, DenseTensor* out) {
  const AxisSplit split = SplitAtAxis(x, ChannelAxis(format, x.rank()));
  Launch<AffineChannel<T>>(dev_ctx, x.numel(), {ToIndex(split.size), ToIndex(split.inner)}, x,
                           scale, bias, out);
}

template <typename T, typename Context>
void AffineChannelGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& scale,
                             const DenseTensor& out_grad, DataFormat format, DenseTensor* x_grad,
                             DenseTensor* scale_grad, DenseTensor* bias_grad) {
  const auto [outer, channels, inner] = SplitAtAxis(x, ChannelAxis(format, x.rank()));
  const DDim dims = {outer, channels, inner};
  const DDim by_channel = {0, 1, 0};
  const T* dy = out_grad.data<T>();
  // The sums come first, since x_grad may have the memory of out_grad.
  if (bias_grad != nullptr) {
    SumStretched(dev_ctx, dims, dy, by_channel, dev_ctx.template Alloc<T>(bias_grad));
  }
  if (scale_grad != nullptr) {
    ScratchGuard scratch(dev_ctx);
    T* products = scratch.Alloc<T>(x.numel());
    Apply(dev_ctx, kMultiply, x.numel(), dy, x.data<T>(), products);
    SumStretched(dev_ctx, dims, products, by_channel, dev_ctx.template Alloc<T>(scale_grad));
  }
  if (x_grad != nullptr) {
    Apply(dev_ctx, kMultiply, dims, dy, RowMajorStrides(dims), scale.data<T>(), by_channel,
          dev_ctx.template Alloc<T>(x_grad));
  }
}

}  // namespace

PD_REGISTER_PORTABLE_KERNEL(affine_channel, AffineChannelKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(affine_channel_grad, AffineChannelGradKernel, float, double) {}

}  // namespace skiff::phi::portable
