// The shapes of convolutions, for their kernels and for the operators that build on them. There are
// as many spatial axes as strides; the maker has checked the lists' lengths and signs.
#pragma once

#include <vector>

#include "skiff/phi/common/scalar.h"
#include "skiff/phi/infermeta/window.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// The filter is [out_channels, in_channels / groups, kernel...], and there is one window for each
// output position. In a transposed convolution it is [in_channels, out_channels / groups,
// kernel...], and there is one window for each input position, which lies over the output.
struct ConvGeometry {
  int64_t batch;
  int64_t in_channels;
  int64_t out_channels;
  int64_t groups;
  WindowAxes axes;

  const WindowAxis& depth() const { return axes[0]; }
  const WindowAxis& height() const { return axes[1]; }
  const WindowAxis& width() const { return axes[2]; }
};

// The same windows and filter, with input and output exchanged. That turns an ordinary convolution
// into a transposed one and back, and each gives the gradient of the other's input.
ConvGeometry Reversed(ConvGeometry conv);

// Both refuse tensors and attributes that do not fit together. Neither allocates.
ConvGeometry MakeConvGeometry(const MetaTensor& input, const MetaTensor& filter, int groups,
                              const std::vector<int>& strides, const std::vector<int>& dilations,
                              const std::vector<int>& paddings, PaddingAlgorithm algorithm,
                              DataFormat format);
ConvGeometry MakeConvTransposeGeometry(const MetaTensor& input, const MetaTensor& filter,
                                       int groups, const std::vector<int>& strides,
                                       const std::vector<int>& dilations,
                                       const std::vector<int>& paddings, PaddingAlgorithm algorithm,
                                       DataFormat format, const std::vector<int>& output_padding,
                                       const IntArray& output_size);

void ConvInferMeta(const MetaTensor& input, const MetaTensor& filter, int groups,
                   const std::vector<int>& strides, const std::vector<int>& dilations,
                   const std::vector<int>& paddings, PaddingAlgorithm algorithm, DataFormat format,
                   MetaTensor* out);
void ConvTransposeInferMeta(const MetaTensor& input, const MetaTensor& filter, int groups,
                            const std::vector<int>& strides, const std::vector<int>& dilations,
                            const std::vector<int>& paddings, PaddingAlgorithm algorithm,
                            DataFormat format, const std::vector<int>& output_padding,
                            const IntArray& output_size, MetaTensor* out);

}  // namespace skiff::phi
#pragma GCC visibility pop
