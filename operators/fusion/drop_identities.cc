// Removes operators that change nothing: assign, a scale by 1, and most dropout in inference.

#include "skiff/operators/fusion/affine.h"
#include "skiff/operators/fusion/fused_node.h"

namespace skiff::operators {
namespace {

bool IsIdentity(const Node& node) {
  if (node.type() == "assign" || node.type() == "share_data") return node.Input("X")->is_dense();
  if (node.type() != "scale" && node.type() != "dropout") return false;
  const auto affine = AffineOf(node, *node.Input("X"), {});
  return affine && affine->is_identity();
}

void DropIdentities(Graph* graph) {
  graph->ForEachNode([&](Node* node) {
    if (!IsIdentity(*node)) return;
    Value* x = node->Input("X");
    Value* out = node->Output("Out");
    // A value with no producer, such as a feed or a loop's variable, can change while its copy is
    // still wanted outside. Nodes have all run by then.
    for (Value*& fetch : graph->fetches) {
      if (fetch != out || x->producer == nullptr) continue;
      fetch = x;
      ++x->exports;
      --out->exports;
    }
    Graph::ReplaceReads(out, x);
    if (!out->is_used()) graph->Erase(node);
  });
}

}  // namespace

REGISTER_PASS(drop_identities, 120, DropIdentities);

}  // namespace skiff::operators
