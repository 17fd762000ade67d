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
  void Make() override {
    AddInput("X", "Any tensor.");
    AddShape("shape", "ShapeTensor");
    AddAttr<std::vector<int>>("axis", "As in transpose.");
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

bool IsReshape(const Node* node) {
  return node != nullptr && (node->type() == "reshape2" || node->type() == "reshape");
}

// Makes one node of a chain whose only attributes, with their tensors, are in turn those of `type`.
void Join(Graph* graph, const char* type, const std::vector<Node*>& chain) {
  if (!MayReplaceWith(*graph, *chain[1], type)) return;
  Node* last = chain.back();
  Node joined(framework::OpInfoMap::Instance().Get(type));
  joined.origin = chain[0]->origin;
  joined.host_only = last->host_only;
  joined.inputs = chain[0]->inputs;
  joined.outputs = last->outputs;
  for (size_t i = 0; i < chain.size(); ++i) {
    joined.attrs[i] = chain[i]->attrs[0];
    joined.attr_tensors[i] = chain[i]->attr_tensors[0];
  }
  std::list<Node>& nodes = last->block->nodes;
  nodes.splice(last->position, nodes, graph->Append(last->block, std::move(joined))->position);
  EraseWithProducers(graph, last);
}

void FuseReshapeTranspose(Graph* graph) {
  graph->ForEachNode([&](Node* reshape) {
    if (!IsReshape(reshape)) return;
    const Value* image = reshape->Input("X");
    Node* transpose = reshape->Output("Out")->SoleReader();
    if (!image->HasRank(4) || image->meta.dtype() != DataType::FLOAT32 ||
        PermutationOf(transpose).empty()) {
      return;
    }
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
// After attention, which leaves no transpose for this to find.
REGISTER_PASS(fuse_reshape_transpose, 220, FuseReshapeTranspose);

}  // namespace skiff::operators
