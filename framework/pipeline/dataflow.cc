#include "skiff/framework/pipeline/dataflow.h"

#include <algorithm>
#include <limits>

namespace skiff::framework {
namespace {

// From the first to the last position that names a value.
struct Span {
  int first = std::numeric_limits<int>::max();
  int last = std::numeric_limits<int>::min();

  void Add(const Span& other) {
    first = std::min(first, other.first);
    last = std::max(last, other.last);
  }
};

}  // namespace

Dataflow::Dataflow(Graph* graph) : nodes_(graph->Nodes()), may_cut_(nodes_.size() + 1, true) {
  std::vector<Value*> variables(graph->num_values());  // By id, and null for the constants.
  std::vector<Span> spans(variables.size());
  const auto note = [&](Value* value, int position) {
    variables[value->id] = value;
    spans[value->id].Add({position, position});
  };
  const auto varies = [&](const Value* value) { return variables[value->id] != nullptr; };
  const auto keep_together = [&](const Span& span) {
    for (int cut = span.first + 1; cut <= span.last; ++cut) may_cut_[cut] = false;
  };

  for (Value* feed : graph->feeds) note(feed, -1);
  for (Value* array : graph->main.arrays) variables[array->id] = array;
  for (const State& state : graph->states) {
    Value* value = state.initial != nullptr ? state.initial : state.final;
    variables[value->id] = value;
  }
  for (int position = 0; position < size(); ++position) {
    const Node& node = *nodes_[position];
    is_constant_.push_back(node.IsRepeatable() && !node.IsCopy() &&
                           std::ranges::none_of(node.Reads(), varies) &&
                           std::ranges::none_of(node.Writes(), varies));
    if (is_constant_.back()) continue;
    for (Value* value : node.Reads()) {
      if (varies(value)) note(value, position);
    }
    for (Value* value : node.Writes()) note(value, position);
  }

  std::map<std::string, Span> users;
  for (const State& state : graph->states) {
    const Span span = spans[(state.initial != nullptr ? state.initial : state.final)->id];
    users[state.name].Add(state.initial != nullptr ? span : Span{span.first, span.first});
  }
  for (const State& state : graph->states) {
    const Span& span = users[state.name];
    keep_together(span);
    homes_[state.name] = span.first;
    if (state.initial != nullptr) note(state.initial, span.first);
  }
  for (Value* fetch : graph->fetches) {
    if (varies(fetch)) note(fetch, size());
  }

  for (Value* value : variables) {
    if (value == nullptr) continue;
    const Span& span = spans[value->id];
    if (span.first >= span.last) continue;
    if (!value->is_dense()) keep_together(span);
    crossings_.push_back({value, span.first + 1, span.last});
  }
}

Values Dataflow::CrossingAt(int position) const {
  Values values;
  for (const auto& [value, first, last] : crossings_) {
    if (first <= position && position <= last) values.push_back(value);
  }
  return values;
}

}  // namespace skiff::framework
