// Runs at Prepare whatever depends on constants alone, and turns constant tensors that override
// attributes into plain attributes.

#include <algorithm>

#include "skiff/framework/graph/static_inference.h"
#include "skiff/framework/passes/kernel_selector.h"
#include "skiff/framework/passes/pass.h"

namespace skiff::framework {
namespace {

void AbsorbConstantAttributes(Node* node) {
  for (size_t i = 0; i < node->attr_tensors.size(); ++i) {
    const Values& tensors = node->attr_tensors[i];
    if (tensors.empty() || !std::ranges::all_of(tensors, &Value::is_constant)) continue;
    std::vector<phi::Scalar> elements;
    for (const Value* tensor : tensors) AppendElements(tensor->constant, &elements);
    node->attrs[i] = node->proto().attrs[i].Decode(std::move(elements));
    Graph::DropAttrTensors(node, i);
  }
}

void FoldConstants(Graph* graph) {
  KernelSelector selector(graph);
  graph->ForEachNode([&](Node* node) {
    if (!node->op->with_kernel()) return;
    InferStaticMeta(*node);  // Its inputs may be better known now. This also checks the constants.
    AbsorbConstantAttributes(node);
    if (node->IsRepeatable() && !node->IsCopy() &&
        std::ranges::all_of(node->Reads(), &Value::is_constant)) {
      selector.Fold(node);
    }
  });
}

}  // namespace

REGISTER_PASS(fold_constants, 110, FoldConstants);

}  // namespace skiff::framework
