#include "skiff/phi/infermeta/conv.h"

#include <algorithm>

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

// All but the output's channels and sizes.
ConvGeometry InputGeometry(const MetaTensor& input, const MetaTensor& filter, int groups,
                           const std::vector<int>& strides, const std::vector<int>& dilations,
                           const std::vector<int>& paddings, PaddingAlgorithm algorithm,
                           DataFormat format) {
  const int rank = static_cast<int>(strides.size()) + 2;
  CheckRank("Input", input, rank);
  CheckRank("Filter", filter, rank);
  CheckDataType("Filter", filter, input.dtype());
  PADDLE_ENFORCE(filter.dims()[0] == kUnknownDim || filter.dims()[0] % groups == 0,
                 errors::InvalidArgument("Filter, of shape %s, does not divide into %d groups",
                                         filter.dims(), groups));
  const ImageAxes image = ToImageAxes(input.dims(), format);
  const ImageAxes kernel = ToImageAxes(filter.dims(), DataFormat::kChannelsFirst);
  return {image.batch, image.channels, kUnknownDim, groups,
          MakeWindows(image, kernel.spatial, strides, dilations, paddings, algorithm)};
}

void CheckInputChannels(const ConvGeometry& conv, const MetaTensor& filter, int64_t wanted) {
  PADDLE_ENFORCE(
      MayEqual(conv.in_channels, wanted),
      errors::InvalidArgument("Input has %d channels, but a Filter of shape %s in %d group(s) "
                              "takes %d",
                              conv.in_channels, filter.dims(), conv.groups, wanted));
}

// Several sizes have the same number of windows when the stride exceeds 1; this is the smallest.
int64_t SmallestTransposedSize(const WindowAxis& axis) {
  const int64_t extent = axis.Extent();
  if (axis.input == kUnknownDim || extent == kUnknownDim) return kUnknownDim;
  const int64_t covered = AddDims(MultiplyDims(axis.input, axis.stride), extent) - axis.stride;
  const int64_t size = covered - axis.pad_before - axis.pad_after;
  PADDLE_ENFORCE_GE(size, 0,
                    errors::InvalidArgument("the padding %d and %d exceeds the output's size, %d",
                                            axis.pad_before, axis.pad_after, covered));
  return size;
}

void SetOutput(const ConvGeometry& conv, const MetaTensor& input, DataFormat format,
               MetaTensor* out) {
  const ImageAxes sizes{conv.batch, conv.out_channels, OutputSizes(conv.axes)};
  SetMeta(out, input.dtype(), FromImageAxes(sizes, input.rank(), format));
}

}  // namespace

ConvGeometry Reversed(ConvGeometry conv) {
  std::swap(conv.in_channels, conv.out_channels);
  for (WindowAxis& axis : conv.axes) std::swap(axis.input, axis.output);
  return conv;
}

ConvGeometry MakeConvGeometry(const MetaTensor& input, const MetaTensor& filter, int groups,
                              const std::vector<int>& strides, const std::vector<int>& dilations,
                              const std::vector<int>& paddings, PaddingAlgorithm algorithm,
                              DataFormat format) {
  ConvGeometry conv =
      InputGeometry(input, filter, groups, strides, dilations, paddings, algorithm, format);
  CheckInputChannels(conv, filter, MultiplyDims(filter.dims()[1], groups));
  conv.out_channels = filter.dims()[0];
  for (WindowAxis& axis : conv.axes) axis.output = CountWindows(axis);
  return conv;
}

ConvGeometry MakeConvTransposeGeometry(const MetaTensor& input, const MetaTensor& filter,
                                       int groups, const std::vector<int>& strides,
                                       const std::vector<int>& dilations,
                                       const std::vector<int>& paddings, PaddingAlgorithm algorithm,
                                       DataFormat format, const std::vector<int>& output_padding,
                                       const IntArray& output_size) {
  ConvGeometry conv =
      InputGeometry(input, filter, groups, strides, dilations, paddings, algorithm, format);
  CheckInputChannels(conv, filter, filter.dims()[0]);
  conv.out_channels = MultiplyDims(filter.dims()[1], groups);
  for (size_t i = 0; i < strides.size(); ++i) {
    WindowAxis& axis = conv.axes[conv.axes.size() - strides.size() + i];
    const int64_t smallest = SmallestTransposedSize(axis);
    if (!output_size.empty()) {
      axis.output = output_size[i];
      if (axis.output == kUnknownDim || smallest == kUnknownDim) continue;
      PADDLE_ENFORCE(axis.output >= smallest && axis.output - smallest < axis.stride,
                     errors::InvalidArgument("output_size[%d] must be from %d to %d, not %d", i,
                                             smallest, smallest + axis.stride - 1, axis.output));
    } else {
      const int extra = output_padding.empty() ? 0 : output_padding[i];
      PADDLE_ENFORCE_LT(extra, std::max(axis.stride, axis.dilation),
                        errors::InvalidArgument(
                            "output_padding %d is not below the stride or the dilation", extra));
      axis.output = AddDims(smallest, extra);
    }
  }
  return conv;
}

void ConvInferMeta(const MetaTensor& input, const MetaTensor& filter, int groups,
                   const std::vector<int>& strides, const std::vector<int>& dilations,
                   const std::vector<int>& paddings, PaddingAlgorithm algorithm, DataFormat format,
                   MetaTensor* out) {
  SetOutput(
      MakeConvGeometry(input, filter, groups, strides, dilations, paddings, algorithm, format),
      input, format, out);
}

void ConvTransposeInferMeta(const MetaTensor& input, const MetaTensor& filter, int groups,
                            const std::vector<int>& strides, const std::vector<int>& dilations,
                            const std::vector<int>& paddings, PaddingAlgorithm algorithm,
                            DataFormat format, const std::vector<int>& output_padding,
                            const IntArray& output_size, MetaTensor* out) {
  SetOutput(MakeConvTransposeGeometry(input, filter, groups, strides, dilations, paddings,
                                      algorithm, format, output_padding, output_size),
            input, format, out);
}

PD_REGISTER_INFER_META_FN(conv, ConvInferMeta);
PD_REGISTER_INFER_META_FN(conv_transpose, ConvTransposeInferMeta);

}  // namespace skiff::phi
