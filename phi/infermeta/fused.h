#pragma once

#include <vector>

#include "skiff/phi/infermeta/conv.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// The dims of fused_linear's product, before any residual.
DDim LinearDims(const MetaTensor& input, const MetaTensor& weight, bool transposed, int row_dims);

// Checks a fused operator's Bias and Residual, and broadcasts `out`, which has the sums' dims.
void AddEpilogue(const MetaTensor* bias, const MetaTensor* residual, int channel_axis,
                 MetaTensor* out);

// Of a two-dimensional convolution, channels first.
inline DDim OutputDims(const ConvGeometry& conv) {
  return {conv.batch, conv.out_channels, conv.height().output, conv.width().output};
}

// Of the convolution, of either kind, whose gradient a fused operator gives.
ConvGeometry MakeForwardGeometry(const MetaTensor& input, const MetaTensor& filter, bool transposed,
                                 int groups, const std::vector<int>& strides,
                                 const std::vector<int>& dilations,
                                 const std::vector<int>& paddings, PaddingAlgorithm padding,
                                 DataFormat format, const std::vector<int>& output_padding,
                                 const IntArray& output_size);

// These go by the filter and the attributes alone, since a filter is packed before any input is
// seen.
inline bool IsDepthwise(const DDim& filter, int groups) {
  return groups > 1 && filter[0] == groups && filter[1] == 1;
}
bool SuitsWinograd(const DDim& filter, int groups, const std::vector<int>& strides,
                   const std::vector<int>& dilations);

}  // namespace skiff::phi
#pragma GCC visibility pop
