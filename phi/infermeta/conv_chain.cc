#include "skiff/phi/infermeta/conv_chain.h"

#include <algorithm>

#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/fused.h"
#include "skiff/phi/infermeta/tuned_conv.h"

namespace skiff::phi {
namespace {

ConvGeometry MakeLayer(const MetaTensor& input, const MetaTensor& filter,
                       const ChainLayerAttrs& attrs) {
  constexpr DataFormat kFormat = DataFormat::kChannelsFirst;
  CheckPackable(filter, attrs.groups);
  if (attrs.kind != ChainLayerKind::kBlockTranspose) {
    const bool same = attrs.kind == ChainLayerKind::kConvWithSamePadding;
    return MakeConvGeometry(input, filter, attrs.groups, attrs.strides, attrs.dilations,
                            attrs.paddings,
                            same ? PaddingAlgorithm::kSame : PaddingAlgorithm::kExplicit, kFormat);
  }
  CheckDims("Filter", filter, {kUnknownDim, kUnknownDim, attrs.strides[0], attrs.strides[1]});
  return MakeConvTransposeGeometry(input, filter, 1, attrs.strides, {1, 1}, {0, 0},
                                   PaddingAlgorithm::kExplicit, kFormat, {}, {});
}

void FusedConvChainInferMeta(const MetaTensor& input, MetaTensorList filters, MetaTensorList biases,
                             const MetaTensor* residual, const std::vector<int>& layers,
                             const std::vector<float>& epilogues, MetaTensor* out) {
  const int count = filters.size();
  PADDLE_ENFORCE(
      count >= 1 && count <= kMostChainLayers && biases.size() == count &&
          std::ssize(layers) == int64_t{count} * ChainLayerAttrs::kSize &&
          std::ssize(epilogues) == int64_t{count} * kChainEpilogueSize,
      errors::InvalidArgument("Filter, Bias, layers and epilogues must describe the same "
                              "1 to %d layers",
                              kMostChainLayers));
  const std::vector<ConvGeometry> convs = MakeChainGeometry(input, filters, layers);
  for (int i = 0; i < count; ++i) {
    SetMeta(out, input.dtype(), OutputDims(convs[i]));
    AddEpilogue(biases[i], i + 1 == count ? residual : nullptr, 1, out);
  }
}

}  // namespace

ChainLayerAttrs ChainLayerAttrs::Decode(const std::vector<int>& layers, int layer) {
  PADDLE_ENFORCE_LE(int64_t{layer + 1} * kSize, std::ssize(layers),
                    errors::InvalidArgument("layers has no layer %d", layer));
  const int* at = &layers[int64_t{layer} * kSize];
  const auto all_at_least = [&](int first, int last, int lowest) {
    return *std::min_element(at + first, at + last) >= lowest;
  };
  PADDLE_ENFORCE(all_at_least(0, kSize, 0) && at[1] >= 1 && all_at_least(3, 7, 1) &&
                     at[0] <= static_cast<int>(ChainLayerKind::kBlockTranspose) &&
                     at[2] <= static_cast<int>(Activation::Kind::kGeluTanh),
                 errors::InvalidArgument("%s is no layer", std::vector(at, at + kSize)));
  return {static_cast<ChainLayerKind>(at[0]),
          at[1],
          static_cast<Activation::Kind>(at[2]),
          {at + 3, at + 5},
          {at + 5, at + 7},
          {at + 7, at + kSize}};
}

void ChainLayerAttrs::AppendTo(std::vector<int>* layers) const {
  layers->insert(layers->end(), {static_cast<int>(kind), groups, static_cast<int>(activation)});
  for (const auto* list : {&strides, &dilations, &paddings}) {
    layers->insert(layers->end(), list->begin(), list->end());
  }
}

std::vector<ConvGeometry> MakeChainGeometry(const MetaTensor& input, MetaTensorList filters,
                                            const std::vector<int>& layers) {
  std::vector<ConvGeometry> convs;
  MetaTensor between(input.dtype(), input.dims());
  for (int i = 0; i < filters.size(); ++i) {
    convs.push_back(MakeLayer(between, *filters[i], ChainLayerAttrs::Decode(layers, i)));
    between.set_dims(OutputDims(convs.back()));
  }
  return convs;
}

PD_REGISTER_INFER_META_FN(fused_conv_chain, FusedConvChainInferMeta);

}  // namespace skiff::phi
