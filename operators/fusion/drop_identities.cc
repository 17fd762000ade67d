// Removes operators that change nothing: assign, a scale by 1, and most dropout in inference.

#include "skiff/operators/fusion/affine.h"
#include "skiff/operators/fusion/fused_node.h"

#include <unordered_map>

namespace skiff::operators {
namespace {

bool IsIdentity(const Node& node) {
  if (node.type() == "assign" || node.type() == "share_data") return node.Input("X")->is_dense();
  if (node.type() != "scale" && node.type() != "dropout") return false;
  const auto affine = AffineOf(node, *node.Input("X"), {});
  return affine && affine->is_identity();
}

// One sweep, in which each node looks up what it reads, since it may read a great many identities.
void DropIdentities(Graph* graph) {
  std::unordered_map<const Value*, Value*> sources;
  const auto source_of = [&](Value* value) {
    const auto found = sources.find(value);
    return found != sources.end() ? found->second : value;
  };
  std::vector<Node*> identities;
  graph->ForEachNode([&](Node* node) {
    for (auto* slots : {&node->inputs, &node->attr_tensors}) {
      for (framework::Values& slot : *slots) {
        for (Value*& use : slot) Graph::SetUse(node, use, source_of(use));
      }
    }
    if (!IsIdentity(*node)) return;
    sources[node->Output("Out")] = node->Input("X");
    identities.push_back(node);
  });
  for (Value*& fetch : graph->fetches) {
    // A value with no producer, such as a feed or a loop's variable, can change while its copy is
    // still wanted outside. Nodes have all run by then.
    Value* source = source_of(fetch);
    if (source->producer == nullptr) continue;
    ++source->exports;
    --std::exchange(fetch, source)->exports;
  }
  for (Node* node : identities) {
    if (!node->Output("Out")->is_used()) graph->Erase(node);
  }
}

}  // namespace

REGISTER_PASS(drop_identities, 120, DropIdentities);

}  // namespace skiff::operators
