#include "skiff/phi/infermeta/shuffle.h"

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {

WindowAxes MakeUnfoldWindows(const MetaTensor& x, const std::vector<int>& kernel_sizes,
                             const std::vector<int>& strides, const std::vector<int>& dilations,
                             const std::vector<int>& paddings) {
  WindowAxes axes;
  for (int i = 0; i < 2; ++i) {
    WindowAxis& axis = axes[1 + i];
    axis = {.input = x.dims()[2 + i],
            .kernel = kernel_sizes[i],
            .stride = strides[i],
            .dilation = dilations[i],
            .pad_before = paddings[i],
            .pad_after = paddings[2 + i]};
    axis.output = CountWindows(axis);
  }
  return axes;
}

namespace {

int64_t DivideExactly(const char* what, int64_t size, int64_t divisor) {
  if (size == kUnknownDim) return kUnknownDim;
  PADDLE_ENFORCE_EQ(
      size % divisor, 0,
      errors::InvalidArgument("X's %s, %d, is not a multiple of %d", what, size, divisor));
  return size / divisor;
}

void PixelShuffleInferMeta(const MetaTensor& x, int factor, DataFormat format, MetaTensor* out) {
  CheckRank("X", x, 4);
  ImageAxes sizes = ToImageAxes(x.dims(), format);
  sizes.channels = DivideExactly("channel count", sizes.channels, MultiplyDims(factor, factor));
  for (int i : {1, 2}) sizes.spatial[i] = MultiplyDims(sizes.spatial[i], factor);
  SetMeta(out, x.dtype(), FromImageAxes(sizes, 4, format));
}

void PixelUnshuffleInferMeta(const MetaTensor& x, int factor, DataFormat format, MetaTensor* out) {
  CheckRank("X", x, 4);
  ImageAxes sizes = ToImageAxes(x.dims(), format);
  sizes.channels = MultiplyDims(sizes.channels, MultiplyDims(factor, factor));
  sizes.spatial[1] = DivideExactly("height", sizes.spatial[1], factor);
  sizes.spatial[2] = DivideExactly("width", sizes.spatial[2], factor);
  SetMeta(out, x.dtype(), FromImageAxes(sizes, 4, format));
}

void ChannelShuffleInferMeta(const MetaTensor& x, int groups, DataFormat format, MetaTensor* out) {
  CheckRank("X", x, 4);
  DivideExactly("channel count", x.dims()[ChannelAxis(format, 4)], groups);
  SetMeta(out, x.dtype(), x.dims());
}

void UnfoldInferMeta(const MetaTensor& x, const std::vector<int>& kernel_sizes,
                     const std::vector<int>& strides, const std::vector<int>& dilations,
                     const std::vector<int>& paddings, MetaTensor* out) {
  CheckRank("X", x, 4);
  const auto [depth, height, width] =
      MakeUnfoldWindows(x, kernel_sizes, strides, dilations, paddings);
  SetMeta(out, x.dtype(),
          {x.dims()[0], MultiplyDims(x.dims()[1], height.kernel * width.kernel),
           MultiplyDims(height.output, width.output)});
}

}  // namespace

PD_REGISTER_INFER_META_FN(pixel_shuffle, PixelShuffleInferMeta);
PD_REGISTER_INFER_META_FN(pixel_unshuffle, PixelUnshuffleInferMeta);
PD_REGISTER_INFER_META_FN(channel_shuffle, ChannelShuffleInferMeta);
PD_REGISTER_INFER_META_FN(unfold, UnfoldInferMeta);
PD_REGISTER_INFER_META_FN(pixel_shuffle_grad, PixelUnshuffleInferMeta);
PD_REGISTER_INFER_META_FN(pixel_unshuffle_grad, PixelShuffleInferMeta);

}  // namespace skiff::phi
