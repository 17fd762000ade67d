// Removes nodes, and dispensable outputs, that nothing uses.

#include <algorithm>

#include "skiff/framework/passes/pass.h"

namespace skiff::framework {
namespace {

void DropDeadCode(Graph* graph) {
  std::vector<Node*> nodes = graph->Nodes();
  std::ranges::reverse(nodes);  // Readers first, so that one sweep finds whole dead chains.
  for (Node* node : nodes) {
    if (!node->IsPure()) continue;
    if (std::ranges::none_of(node->Writes(), &Value::is_used)) {
      graph->Erase(node);
      continue;
    }
    for (size_t i = 0; i < node->outputs.size(); ++i) {
      if (node->proto().outputs[i].dispensable &&
          std::ranges::none_of(node->outputs[i], &Value::is_used)) {
        node->outputs[i].clear();
      }
    }
  }
}

}  // namespace

// First, since a dead reader would keep a value from being fused away.
REGISTER_PASS(drop_dead_code, 100, DropDeadCode);

}  // namespace skiff::framework
