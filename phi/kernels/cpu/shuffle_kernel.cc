#include <array>

#include "skiff/phi/infermeta/window.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/copy_axes.h"

namespace skiff::phi {
namespace {

using funcs::CopyAxis;

// From the tensor with more channels to the one with more pixels.
std::array<CopyAxis, 6> SpreadingAxes(const MetaTensor& deep, const MetaTensor& wide, int factor,
                                      DataFormat format) {
  const ImageAxes sizes = ToImageAxes(deep.dims(), format);
  const ImageAxes from = ToImageAxes(Strides(deep), format);
  const ImageAxes to = ToImageAxes(Strides(wide), format);
  const int64_t square = int64_t{factor} * factor;
  return {{{sizes.batch, from.batch, to.batch},
           {sizes.channels / square, from.channels * square, to.channels},
           {sizes.spatial[1], from.spatial[1], to.spatial[1] * factor},
           {factor, from.channels * factor, to.spatial[1]},
           {sizes.spatial[2], from.spatial[2], to.spatial[2] * factor},
           {factor, from.channels, to.spatial[2]}}};
}

void PixelShuffleKernel(const CPUContext& dev_ctx, const DenseTensor& x, int factor,
                        DataFormat format, DenseTensor* out) {
  auto axes = SpreadingAxes(x, *out, factor, format);
  funcs::CopyAxes(dev_ctx, axes, x.element_size(), x.bytes(), dev_ctx.Alloc(out));
}

void PixelUnshuffleKernel(const CPUContext& dev_ctx, const DenseTensor& x, int factor,
                          DataFormat format, DenseTensor* out) {
  auto axes = SpreadingAxes(*out, x, factor, format);
  for (CopyAxis& axis : axes) std::swap(axis.from_stride, axis.to_stride);
  funcs::CopyAxes(dev_ctx, axes, x.element_size(), x.bytes(), dev_ctx.Alloc(out));
}

void ChannelShuffleKernel(const CPUContext& dev_ctx, const DenseTensor& x, int groups,
                          DataFormat format, DenseTensor* out) {
  const AxisSplit split = SplitAtAxis(x, ChannelAxis(format, x.rank()));
  const int64_t members = split.size / groups;
  const int64_t image = split.size * split.inner;
  CopyAxis axes[] = {{split.outer, image, image},
                     {members, split.inner, groups * split.inner},
                     {groups, members * split.inner, split.inner},
                     {split.inner, 1, 1}};
  funcs::CopyAxes(dev_ctx, axes, x.element_size(), x.bytes(), dev_ctx.Alloc(out));
}

void ChannelShuffleGradKernel(const CPUContext& dev_ctx, const DenseTensor& out_grad, int groups,
                              DataFormat format, DenseTensor* x_grad) {
  const int64_t channels = out_grad.dims()[ChannelAxis(format, out_grad.rank())];
  ChannelShuffleKernel(dev_ctx, out_grad, static_cast<int>(channels / groups), format, x_grad);
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pixel_shuffle, CPU, ALL_LAYOUT, PixelShuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pixel_shuffle, CPU, NHWC, PixelShuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pixel_unshuffle, CPU, ALL_LAYOUT, PixelUnshuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pixel_unshuffle, CPU, NHWC, PixelUnshuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(channel_shuffle, CPU, ALL_LAYOUT, ChannelShuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(channel_shuffle, CPU, NHWC, ChannelShuffleKernel) {}

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pixel_shuffle_grad, CPU, ALL_LAYOUT, PixelUnshuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pixel_shuffle_grad, CPU, NHWC, PixelUnshuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pixel_unshuffle_grad, CPU, ALL_LAYOUT, PixelShuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pixel_unshuffle_grad, CPU, NHWC, PixelShuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(channel_shuffle_grad, CPU, ALL_LAYOUT, ChannelShuffleGradKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(channel_shuffle_grad, CPU, NHWC, ChannelShuffleGradKernel) {}

}  // namespace skiff::phi
