// Joins convolutions that each read only the one before, so that the large tensors between them
// never leave the cache: expand, depthwise and project, or a model's first few layers.

#include <algorithm>

#include "skiff/framework/passes/kernel_lookup.h"
#include "skiff/operators/fusion/fused_node.h"
#include "skiff/phi/backends/cpu/cpu_info.h"
#include "skiff/phi/infermeta/conv_chain.h"
#include "skiff/phi/infermeta/fused.h"

namespace skiff::operators {
namespace {

using Ints = std::vector<int>;
using phi::ChainLayerKind;

struct Layer {
  FusedNode fused;
  phi::ChainLayerAttrs attrs;

  const phi::DDim& filter_dims() const { return fused.filter->meta.dims(); }
  bool is_transposed() const { return attrs.kind == ChainLayerKind::kBlockTranspose; }
  bool is_depthwise() const { return !is_transposed() && IsDepthwise(filter_dims(), attrs.groups); }
  int64_t weight_bytes() const { return static_cast<int64_t>(fused.filter->constant.nbytes()); }
};

bool HasBlocksSideBySide(const Node& node, const Layer& layer) {
  const auto is_zero = [](int number) { return number == 0; };
  return layer.attrs.groups == 1 && layer.attrs.dilations == Ints{1, 1} &&
         layer.attrs.strides[0] == layer.filter_dims()[2] &&
         layer.attrs.strides[1] == layer.filter_dims()[3] &&
         node.Attr<phi::PaddingAlgorithm>("padding_algorithm") != phi::PaddingAlgorithm::kSame &&
         std::ranges::all_of(layer.attrs.paddings, is_zero) &&
         std::ranges::all_of(node.Attr<Ints>("output_padding"), is_zero) &&
         node.Attr<phi::IntArray>("output_size").empty();
}

std::optional<Layer> AsLayer(const Graph& graph, Node* node) {
  if (node == nullptr ||
      (node->type() != "fused_conv2d" && node->type() != "fused_conv2d_transpose") ||
      node->HasAttrTensors() || !MayReplaceWith(graph, *node, "fused_conv_chain")) {
    return std::nullopt;
  }
  const FusedNode fused(node);
  if (!fused.HasConstantWeights()) return std::nullopt;
  Layer layer{
      fused,
      {ChainLayerKind::kConv, node->Attr<int>("groups"), fused.activation.kind,
       node->Attr<Ints>("strides"), node->Attr<Ints>("dilations"), ExplicitPaddings(*node)}};
  if (fused.is_transposed_conv()) {
    layer.attrs.kind = ChainLayerKind::kBlockTranspose;
    return HasBlocksSideBySide(*node, layer) ? std::optional(layer) : std::nullopt;
  }
  if (node->Attr<phi::PaddingAlgorithm>("padding_algorithm") == phi::PaddingAlgorithm::kSame) {
    layer.attrs.kind = ChainLayerKind::kConvWithSamePadding;
  }
  // Winograd's algorithm saves more than a chain would.
  const bool alone = SuitsWinograd(layer.filter_dims(), layer.attrs.groups, layer.attrs.strides,
                                   layer.attrs.dilations);
  return alone ? std::nullopt : std::optional(layer);
}

// All of a chain's weights are used for every few rows, and must leave room for the rings. But a
// depthwise layer does so little with each element that it always gains from its reader.
bool IsWorthAdding(const std::vector<Layer>& chain, const Layer& next) {
  int64_t bytes = next.weight_bytes();
  for (const Layer& layer : chain) bytes += layer.weight_bytes();
  return std::ssize(chain) < phi::kMostChainLayers &&
         (bytes <= phi::L2CacheBytes() / 4 ||
          (chain.back().is_depthwise() && !next.is_depthwise()));
}

std::vector<Layer> FindChain(const Graph& graph, const Layer& first) {
  std::vector<Layer> chain = {first};
  while (chain.back().fused.residual == nullptr) {
    const Value* between = chain.back().fused.output;
    const std::optional<Layer> next = AsLayer(graph, between->SoleReader());
    if (!next || next->fused.node->Input("Input") != between || !IsWorthAdding(chain, *next)) break;
    chain.push_back(*next);
  }
  return chain;
}

Value* BiasOrZeros(Graph* graph, const Layer& layer) {
  if (layer.fused.bias != nullptr) return layer.fused.bias;
  const int64_t channels = layer.filter_dims()[layer.is_transposed() ? 1 : 0];
  return graph->NewConstant(layer.fused.filter->name + "@bias",
                            phi::MakeTensor({channels}, std::vector<float>(channels)));
}

void Join(Graph* graph, const std::vector<Layer>& chain) {
  const FusedNode& last = chain.back().fused;
  Graph::NamedValues inputs = {{"Input", chain[0].fused.node->Input("Input")},
                               {"Residual", last.residual}};
  Ints layers;
  std::vector<float> epilogues;
  for (const Layer& layer : chain) {
    const FusedNode& fused = layer.fused;
    inputs.insert(inputs.end(), {{"Filter", fused.filter}, {"Bias", BiasOrZeros(graph, layer)}});
    layer.attrs.AppendTo(&layers);
    epilogues.insert(epilogues.end(),
                     {fused.activation.alpha, fused.activation.beta, fused.scale, fused.shift});
  }
  Node* joined =
      graph->Insert(last.node->block, last.node, "fused_conv_chain", inputs,
                    {{"layers", layers}, {"epilogues", epilogues}}, {{"Output", last.output}});
  joined->origin = chain[0].fused.node->origin;
  for (const Layer& layer : chain) graph->Erase(layer.fused.node);
}

void ChainConvolutions(Graph* graph) {
  graph->ForEachNode([&](Node* node) {
    const std::optional<Layer> first = AsLayer(*graph, node);
    if (!first) return;
    const std::vector<Layer> chain = FindChain(*graph, *first);
    if (std::ranges::any_of(chain, &Layer::is_transposed) ||
        (chain.size() > 1 && std::ranges::any_of(chain, &Layer::is_depthwise))) {
      Join(graph, chain);
    }
  });
}

}  // namespace

REGISTER_PASS(chain_convolutions, 400, ChainConvolutions);

}  // namespace skiff::operators
