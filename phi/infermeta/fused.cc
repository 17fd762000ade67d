#include "skiff/phi/infermeta/fused.h"

#include <algorithm>

#include "skiff/phi/common/activation.h"
#include "skiff/phi/infermeta/conv.h"
#include "skiff/phi/infermeta/matmul.h"
#include "skiff/phi/infermeta/operands.h"
#include "skiff/phi/infermeta/tuned_conv.h"

namespace skiff::phi {
namespace {

using Floats = const std::vector<float>&;
using Ints = const std::vector<int>&;

void CheckChannelsFirst(DataFormat format) {
  PADDLE_ENFORCE(format == DataFormat::kChannelsFirst,
                 errors::Unimplemented("a fused convolution's channels are dimension 1"));
}

void FusedConv2dInferMeta(const MetaTensor& input, const MetaTensor& filter, const MetaTensor* bias,
                          const MetaTensor* residual, int groups, Ints strides, Ints dilations,
                          Ints paddings, PaddingAlgorithm padding, DataFormat format,
                          Activation::Kind /*activation*/, Floats /*activation_args*/,
                          Floats /*output_affine*/, MetaTensor* out) {
  CheckChannelsFirst(format);
  CheckPackable(filter, groups);
  ConvInferMeta(input, filter, groups, strides, dilations, paddings, padding, format, out);
  AddEpilogue(bias, residual, 1, out);
}

void FusedConv2dTransposeInferMeta(const MetaTensor& input, const MetaTensor& filter,
                                   const MetaTensor* bias, const MetaTensor* residual, int groups,
                                   Ints strides, Ints dilations, Ints paddings,
                                   PaddingAlgorithm padding, DataFormat format, Ints output_padding,
                                   const IntArray& output_size, Activation::Kind /*activation*/,
                                   Floats /*activation_args*/, Floats /*output_affine*/,
                                   MetaTensor* out) {
  CheckChannelsFirst(format);
  CheckPackable(filter, groups);
  CheckFewPhases(strides);
  ConvTransposeInferMeta(input, filter, groups, strides, dilations, paddings, padding, format,
                         output_padding, output_size, out);
  AddEpilogue(bias, residual, 1, out);
}

template <bool kOfInput>
void FusedConv2dGradInferMeta(const MetaTensor& input, const MetaTensor& filter,
                              const MetaTensor& out_grad, bool transposed, int groups, Ints strides,
                              Ints dilations, Ints paddings, PaddingAlgorithm padding,
                              DataFormat format, Ints output_padding, const IntArray& output_size,
                              MetaTensor* grad, MetaConfig config) {
  CheckChannelsFirst(format);
  CheckPackable(filter, groups);
  if (kOfInput && !transposed) CheckFewPhases(strides);
  const DDim dims =
      OutputDims(MakeForwardGeometry(input, filter, transposed, groups, strides, dilations,
                                     paddings, padding, format, output_padding, output_size));
  PADDLE_ENFORCE(dims.IsKnown() || !config.is_runtime,
                 errors::InvalidArgument("Output would have the shape %s", dims));
  CheckOperand("Output@GRAD", &out_grad, input, dims);
  grad->share_meta(kOfInput ? input : filter);
}

void FusedLinearInferMeta(const MetaTensor& input, const MetaTensor& weight, const MetaTensor* bias,
                          const MetaTensor* residual, bool transposed, int row_dims,
                          Activation::Kind /*activation*/, Floats /*activation_args*/,
                          Floats /*output_affine*/, MetaTensor* out) {
  SetMeta(out, input.dtype(), LinearDims(input, weight, transposed, row_dims));
  out->share_lod(input);
  AddEpilogue(bias, residual, out->rank() - 1, out);
}

}  // namespace

void AddEpilogue(const MetaTensor* bias, const MetaTensor* residual, int channel_axis,
                 MetaTensor* out) {
  CheckParameter("Bias", bias, *out, out->dims()[channel_axis]);
  if (residual != nullptr) {
    CheckRank("Residual", *residual, out->rank());
    CheckDataType("Residual", *residual, out->dtype());
    out->set_dims(BroadcastDims(out->dims(), residual->dims()));
    if (out->lod().empty()) out->share_lod(*residual);
  }
}

ConvGeometry MakeForwardGeometry(const MetaTensor& input, const MetaTensor& filter, bool transposed,
                                 int groups, Ints strides, Ints dilations, Ints paddings,
                                 PaddingAlgorithm padding, DataFormat format, Ints output_padding,
                                 const IntArray& output_size) {
  if (!transposed)
    return MakeConvGeometry(input, filter, groups, strides, dilations, paddings, padding, format);
  return MakeConvTransposeGeometry(input, filter, groups, strides, dilations, paddings, padding,
                                   format, output_padding, output_size);
}

bool SuitsWinograd(const DDim& filter, int groups, Ints strides, Ints dilations) {
  // With fewer channels, the transforms cost more than they save. With more pairs of them, the
  // filters, which are four times the size, take longer to read than the direct ones take to apply.
  constexpr int64_t kFewestChannels = 16;
  constexpr int64_t kMostChannelPairs = int64_t{256} * 256;
  const bool dense_3x3 = groups == 1 && filter[2] == 3 && filter[3] == 3 && strides[0] == 1 &&
                         strides[1] == 1 && dilations[0] == 1 && dilations[1] == 1;
  return dense_3x3 && std::min(filter[0], filter[1]) >= kFewestChannels &&
         filter[0] * filter[1] <= kMostChannelPairs;
}

DDim LinearDims(const MetaTensor& input, const MetaTensor& weight, bool transposed, int row_dims) {
  CheckMinRank("Input", input, 1);
  CheckRank("Filter", weight, 2);
  CheckDataType("Filter", weight, input.dtype());
  return FlattenedProductDims(input, row_dims < 0 ? input.rank() - 1 : row_dims,
                              weight.dims()[transposed ? 1 : 0],
                              {weight.dims()[transposed ? 0 : 1]});
}

PD_REGISTER_INFER_META_FN(fused_conv2d, FusedConv2dInferMeta);
PD_REGISTER_INFER_META_FN(fused_conv2d_transpose, FusedConv2dTransposeInferMeta);
PD_REGISTER_INFER_META_FN(fused_conv2d_input_grad, FusedConv2dGradInferMeta<true>);
PD_REGISTER_INFER_META_FN(fused_conv2d_filter_grad, FusedConv2dGradInferMeta<false>);
PD_REGISTER_INFER_META_FN(fused_linear, FusedLinearInferMeta);

}  // namespace skiff::phi
