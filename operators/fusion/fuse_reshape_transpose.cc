// A reshape needs row-major memory, so one between convolutions costs a change of layout on either
// side. Joined with the transpose that follows it, it is one copy that reads and writes any layout.
// Channel shuffles are written so, and the heads of detectors, from [N, C, H, W] to [N, H * W, C].
//
// The shapes stay attributes of the new operator, and are not matched against a channel_shuffle:
// what they do depends on sizes that only Reshape knows.

#include "skiff/framework/passes/kernel_lookup.h"
#include "skiff/operators/common.h"
#include "skiff/operators/fusion/patterns.h"

namespace skiff::operators {
namespace {

using framework::Graph;
using framework::Node;
using framework::Value;

class ReshapeTransposeOpMaker : public OpProtoAndCheckerMaker {
 protected:
  void AddShapeAndAxis() {
    AddShape("shape", "ShapeTensor");
    AddAttr<std::vector<int>>("axis", "As in transpose.");
  }

 private:
  void Make() override {
    AddInput("X", "Any tensor.");
    AddShapeAndAxis();
    AddOutput("Out", "The elements of X.");
    if (type() == "fused_shuffle") {
      AddShape("out_shape", "OutShapeTensor");
      AddComment("reshape, transpose and reshape, in the layout of X. Passes insert it.");
    } else {
      AddComment("reshape and transpose, from any layout. Passes insert it.");
    }
  }

  void AddShape(const char* name, const char* slot) {
    AddAttr<IntArray>(name, "As in reshape.").AtLeast(-1).FromTensorList(slot).AsShape();
  }
};

class ShuffleGradOpMaker : public ReshapeTransposeOpMaker {
  void Make() override {
    AddInput("X", "That of fused_shuffle.").ReadsOnlyMeta();
    AddInput("Out@GRAD", "Of any shape that has as many elements.");
    AddShapeAndAxis();
    AddOutput("X@GRAD", "Like X.");
    AddComment("The gradient of fused_shuffle, in the layout of X. Passes insert it.");
  }
};

bool IsReshape(const Node* node) {
  return node != nullptr && (node->type() == "reshape2" || node->type() == "reshape");
}

// Puts one node in the place of `last`. Its attributes, with their tensors, are in turn the only
// ones of the nodes in `chain`.
void Join(Graph* graph, const char* type, const std::vector<Node*>& chain,
          std::vector<framework::Values> inputs, Node* last) {
  Node joined(framework::OpInfoMap::Instance().Get(type));
  joined.origin = chain[0]->origin;
  joined.host_only = last->host_only;
  joined.inputs = std::move(inputs);
  joined.outputs = last->outputs;
  for (size_t i = 0; i < chain.size(); ++i) {
    joined.attrs[i] = chain[i]->attrs[0];
    joined.attr_tensors[i] = chain[i]->attr_tensors[0];
  }
  std::list<Node>& nodes = last->block->nodes;
  nodes.splice(last->position, nodes, graph->Append(last->block, std::move(joined))->position);
  EraseWithProducers(graph, last);
}

void Join(Graph* graph, const char* type, const std::vector<Node*>& chain) {
  if (MayReplaceWith(*graph, *chain[1], type))
    Join(graph, type, chain, chain[0]->inputs, chain.back());
}

bool IsFloatImage(const Value& value) {
  return value.HasRank(4) && value.meta.dtype() == DataType::FLOAT32;
}

bool IsReshapeGrad(const Node* node) {
  return node != nullptr && node->proto().kernel_name == "reshape_grad";
}

// The gradients of a shuffle's three steps ask for the dims of the values between them, and so
// would keep the steps apart. As one, they ask only for those of the image.
void FuseShuffleGrad(Graph* graph, Node* middle) {
  if (!Is(middle, "transpose2_grad") && !Is(middle, "transpose_grad")) return;
  const Value* incoming = middle->Input("Out@GRAD");
  const Node* first = incoming->SoleReader() != nullptr ? incoming->producer : nullptr;
  Node* last = middle->Output("X@GRAD")->SoleReader();
  Node* reshape = middle->inputs[0][0]->producer;
  if (!IsReshapeGrad(first) || !IsReshapeGrad(last) || !IsReshape(reshape) ||
      last->inputs[0] != reshape->inputs[0]) {
    return;
  }
  Value* image = reshape->Input("X");
  Value* out_grad = first->Input("Out@GRAD");
  if (IsFloatImage(*image) && IsFloatImage(*out_grad) &&
      MayReplaceWith(*graph, *middle, "fused_shuffle_grad")) {
    Join(graph, "fused_shuffle_grad", {reshape, middle}, {{image}, {out_grad}}, last);
  }
}

void FuseReshapeTranspose(Graph* graph) {
  graph->ForEachNode([&](Node* node) { FuseShuffleGrad(graph, node); });
  graph->ForEachNode([&](Node* reshape) {
    if (!IsReshape(reshape)) return;
    Node* transpose = reshape->Output("Out")->SoleReader();
    if (!IsFloatImage(*reshape->Input("X")) || PermutationOf(transpose).empty()) return;
    Node* next = transpose->Output("Out")->SoleReader();
    if (IsReshape(next) && next->Output("Out")->HasRank(4)) {
      Join(graph, "fused_shuffle", {reshape, transpose, next});
    } else {
      Join(graph, "fused_reshape_transpose", {reshape, transpose});
    }
  });
}

}  // namespace

REGISTER_OPERATOR(fused_reshape_transpose, ReshapeTransposeOpMaker);
REGISTER_OPERATOR(fused_shuffle, ReshapeTransposeOpMaker);
REGISTER_OPERATOR(fused_shuffle_grad, ShuffleGradOpMaker);
// After attention, which leaves no transpose for this to find.
REGISTER_PASS(fuse_reshape_transpose, 220, FuseReshapeTranspose);

}  // namespace skiff::operators
