// How passes look at, and extend, a node of one of the operators in fused_ops.cc.
#pragma once

#include <functional>

#include "skiff/framework/passes/pass.h"
#include "skiff/phi/common/activation.h"

namespace skiff::operators {

using framework::Graph;
using framework::Node;
using framework::Value;

// A node's attributes by name, for making another that has them.
framework::AttributeMap AttributesOf(const Node& node);

// A convolution's padding on each of the four sides. All are 0 unless its algorithm is EXPLICIT.
std::vector<int> ExplicitPaddings(const Node& conv);

// A copy of a fused node's arguments, which a pass may change before it calls Absorb.
struct FusedNode {
  explicit FusedNode(Node* fused);

  Node* node;
  Value* filter;
  Value* bias;
  Value* residual;
  Value* output;
  phi::Activation activation;
  float scale;
  float shift;

  bool is_linear() const { return node->type() == "fused_linear"; }
  bool is_transposed_conv() const { return node->type() == "fused_conv2d_transpose"; }
  // The epilogue's order is fixed, so nothing can be added before a part that is already there.
  bool ends_with_residual() const {
    return activation.kind == phi::Activation::Kind::kIdentity && scale == 1 && shift == 0;
  }
  bool ends_with_bias() const { return residual == nullptr && ends_with_residual(); }

  // Its filter, and its bias if it has one. The filter is also one that can be packed.
  bool HasConstantWeights() const;
  // A convolution with constant weights, one group and a square filter of that odd size, whose
  // output has a pixel for each of its input's.
  bool KeepsSize(int64_t window) const;
  bool IsPointwise() const { return KeepsSize(1); }

  // Replaces the node, and the chain of its sole readers up to `last`, by one node with these
  // arguments. That takes the place and the output of `last`.
  void Absorb(Graph* graph, Node* last) const;
};

// Calls `visit(fused, reader)` for each fused node whose output has a sole reader.
void ForEachFusedNode(Graph* graph, const std::function<void(FusedNode&, Node*)>& visit);

}  // namespace skiff::operators
