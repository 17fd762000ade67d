// The layers of fused_conv_chain, from its attributes. Each of those lists them one after another.
#pragma once

#include <vector>

#include "skiff/phi/common/activation.h"
#include "skiff/phi/infermeta/conv.h"

namespace skiff::phi {

inline constexpr int kMostChainLayers = 32;

enum class ChainLayerKind {
  kConv,
  kConvWithSamePadding,
  kBlockTranspose,  // conv2d_transpose with strides as large as its filter, and no padding.
};

// One layer's part of the attribute `layers`.
struct ChainLayerAttrs {
  static constexpr int kSize = 11;

  ChainLayerKind kind;
  int groups;
  Activation::Kind activation;
  std::vector<int> strides;    // Two,
  std::vector<int> dilations;  // two,
  std::vector<int> paddings;   // and four.

  // Refuses what no convolution could have.
  static ChainLayerAttrs Decode(const std::vector<int>& layers, int layer);
  void AppendTo(std::vector<int>* layers) const;
};

// The attribute `epilogues` has, for each layer, activation_args and then output_affine.
inline constexpr int kChainEpilogueSize = 4;

// Refuses tensors and attributes that do not fit together.
std::vector<ConvGeometry> MakeChainGeometry(const MetaTensor& input, MetaTensorList filters,
                                            const std::vector<int>& layers);

}  // namespace skiff::phi
