#include "skiff/operators/fusion/patterns.h"

#include <algorithm>

#include "skiff/operators/fusion/affine.h"

namespace skiff::operators {

using framework::Node;
using framework::Value;

Node* ProducerFor(const Node& reader, const Value* value) {
  Node* node = value->producer;
  const bool near =
      node != nullptr && node->block == reader.block && node->host_only == reader.host_only;
  return near ? node : nullptr;
}

bool Is(const Node* node, std::string_view type) {
  return node != nullptr && node->type() == type && !node->HasAttrTensors();
}

Node* SoleProducer(const Value* value, std::string_view type) {
  return value->SoleReader() != nullptr && Is(value->producer, type) ? value->producer : nullptr;
}

std::vector<int> PermutationOf(const Node* node) {
  if (!(Is(node, "transpose2") || Is(node, "transpose")) || !node->Input("X")->meta.rank_known()) {
    return {};
  }
  std::vector<int> axes = node->Attr<std::vector<int>>("axis");
  const int rank = node->Input("X")->meta.rank();
  if (std::ssize(axes) != rank) return {};
  for (int& axis : axes) axis = phi::NormalizeAxis(axis, rank);
  return axes;
}

std::optional<ScaledValue> StepBack(const ScaledValue& scaled, const Node* node) {
  if (node == nullptr) return std::nullopt;
  const framework::Values reads = node->Reads();
  const auto x = std::ranges::find_if_not(reads, &Value::is_constant);
  if (x == reads.end()) return std::nullopt;
  const std::optional<Affine> affine = AffineOf(*node, **x, {});
  if (!affine) return std::nullopt;
  return ScaledValue{*x, affine->scale[0] * scaled.scale,
                     affine->shift[0] * scaled.scale + scaled.shift};
}

ScaledValue TraceScales(Value* value) {
  ScaledValue scaled{value};
  for (int i = 0; i < kLongestChain && scaled.input->SoleReader() != nullptr; ++i) {
    const std::optional<ScaledValue> earlier = StepBack(scaled, scaled.input->producer);
    if (!earlier) break;
    scaled = *earlier;
  }
  return scaled;
}

void EraseWithProducers(framework::Graph* graph, Node* node) {
  std::vector<Node*> erased = {node};
  graph->Erase(node);
  for (size_t i = 0; i < erased.size(); ++i) {
    for (const Value* value : erased[i]->Reads()) {
      Node* producer = value->producer;
      if (producer == nullptr || value->is_used() || !producer->IsPure() ||
          std::ranges::any_of(producer->Writes(), &Value::is_used)) {
        continue;
      }
      graph->Erase(producer);
      erased.push_back(producer);
    }
  }
}

}  // namespace skiff::operators
