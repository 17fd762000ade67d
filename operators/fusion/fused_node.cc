#include "skiff/operators/fusion/fused_node.h"

#include "skiff/phi/infermeta/tuned_conv.h"
#include "skiff/phi/infermeta/window.h"

namespace skiff::operators {

using Floats = std::vector<float>;
using Ints = std::vector<int>;

framework::AttributeMap AttributesOf(const Node& node) {
  framework::AttributeMap attrs;
  for (size_t i = 0; i < node.attrs.size(); ++i) attrs[node.proto().attrs[i].name] = node.attrs[i];
  return attrs;
}

Ints ExplicitPaddings(const Node& conv) {
  if (conv.Attr<phi::PaddingAlgorithm>("padding_algorithm") != phi::PaddingAlgorithm::kExplicit) {
    return {0, 0, 0, 0};
  }
  const Ints& given = conv.Attr<Ints>("paddings");
  return given.size() == 4 ? given : Ints{given[0], given[0], given[1], given[1]};
}

FusedNode::FusedNode(Node* fused)
    : node(fused),
      filter(fused->Input("Filter")),
      bias(fused->Input("Bias")),
      residual(fused->Input("Residual")),
      output(fused->Output("Output")),
      activation{fused->Attr<phi::Activation::Kind>("activation"),
                 fused->Attr<Floats>("activation_args")[0],
                 fused->Attr<Floats>("activation_args")[1]},
      scale(fused->Attr<Floats>("output_affine")[0]),
      shift(fused->Attr<Floats>("output_affine")[1]) {}

bool FusedNode::HasConstantWeights() const {
  if (!filter->is_constant() || (bias != nullptr && !bias->is_constant())) return false;
  const phi::DDim& dims = filter->constant.dims();
  return is_linear() ? dims.size() == 2 && dims.Product() != 0
                     : phi::IsPackable(dims, node->Attr<int>("groups"));
}

bool FusedNode::KeepsSize(int64_t window) const {
  if (node->type() != "fused_conv2d" || node->HasAttrTensors() || !HasConstantWeights())
    return false;
  const phi::DDim& dims = filter->meta.dims();
  const bool same =
      node->Attr<phi::PaddingAlgorithm>("padding_algorithm") == phi::PaddingAlgorithm::kSame;
  return dims[2] == window && dims[3] == window && node->Attr<int>("groups") == 1 &&
         (bias == nullptr || bias->meta.numel() == dims[0]) &&
         node->Attr<Ints>("strides") == Ints{1, 1} && node->Attr<Ints>("dilations") == Ints{1, 1} &&
         (same || ExplicitPaddings(*node) == Ints(4, static_cast<int>(window / 2)));
}

void FusedNode::Absorb(Graph* graph, Node* last) const {
  std::vector<Node*> chain = {node};
  while (chain.back() != last) chain.push_back(chain.back()->outputs[0][0]->SoleReader());
  framework::AttributeMap attrs = AttributesOf(*node);
  attrs["activation"] = activation.kind;
  attrs["activation_args"] = Floats{activation.alpha, activation.beta};
  attrs["output_affine"] = Floats{scale, shift};
  Node* extended = graph->Insert(
      last->block, last, node->type(),
      {{"Input", node->Input("Input")}, {"Filter", filter}, {"Bias", bias}, {"Residual", residual}},
      attrs, {{"Output", last->outputs[0][0]}});
  extended->origin = node->origin;
  for (Node* absorbed : chain) graph->Erase(absorbed);
}

void ForEachFusedNode(Graph* graph, const std::function<void(FusedNode&, Node*)>& visit) {
  graph->ForEachNode([&](Node* node) {
    const std::string& type = node->type();
    if (type != "fused_conv2d" && type != "fused_conv2d_transpose" && type != "fused_linear")
      return;
    FusedNode fused(node);
    Node* reader = fused.output->SoleReader();
    if (reader != nullptr && !node->HasAttrTensors()) visit(fused, reader);
  });
}

}  // namespace skiff::operators
