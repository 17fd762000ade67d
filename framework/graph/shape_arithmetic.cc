#include "skiff/framework/graph/shape_arithmetic.h"

#include <algorithm>

namespace skiff::framework {

ShapeArithmetic::ShapeArithmetic(Graph* graph)
    : from_shapes_(graph->num_values()), needed_(graph->num_values()) {
  const auto is_known = [&](const Value* value) {
    return value->is_constant() || from_shapes_[value->id];
  };
  const std::vector<Node*> nodes = graph->Nodes();
  for (const Node* node : nodes) {
    const bool from_shapes = node->IsRepeatable() && !node->IsCopy() && node->place.is_host() &&
                             !node->HasDataDependentShape() &&
                             std::ranges::all_of(node->Reads(), &Value::is_dense) &&
                             std::ranges::all_of(node->ElementReads(), is_known);
    for (const Value* value : node->Writes()) from_shapes_[value->id] = from_shapes;
  }
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const Values reads = DecidesAShape(**node) ? (*node)->ElementReads() : (*node)->AttrReads();
    for (const Value* value : reads) needed_[value->id] = true;
  }
}

bool ShapeArithmetic::AnyOutput(const Node& node, const std::vector<bool>& marks) {
  return std::ranges::any_of(node.Writes(), [&](const Value* value) { return marks[value->id]; });
}

}  // namespace skiff::framework
