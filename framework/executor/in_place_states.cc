#include "skiff/framework/executor/in_place_states.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"

namespace skiff::framework {
namespace {

// The order of block 0's steps.
class Schedule {
 public:
  explicit Schedule(const Plan& plan) {
    for (const Region& region : plan.regions) {
      for (const PlannedStep& step : region.steps) {
        positions_.emplace(step.node, Position{region.lane, positions_.size()});
      }
    }
  }

  bool Has(const Node* node) const { return positions_.contains(node); }

  // Whether all reads of the value's memory have ended when `writer` starts, but for its own one.
  bool IsFreeFor(const Value& value, const Node& writer) const {
    return value.exports == 0 && std::ranges::all_of(value.readers, [&](const Node* reader) {
             const auto reads = std::ranges::count(reader->ElementReads(), &value);
             if (reader == &writer) return reads == 1 && value.producer == nullptr;
             return reads == 0 ||
                    (EndsBefore(*reader, writer) && ViewsAreFree(*reader, value, writer));
           });
  }

 private:
  struct Position {
    Lane lane;
    size_t index;
  };

  // Only a lane keeps an order.
  bool EndsBefore(const Node& first, const Node& second) const {
    return Has(&first) && positions_.at(&first).lane == positions_.at(&second).lane &&
           positions_.at(&first).index < positions_.at(&second).index;
  }

  bool ViewsAreFree(const Node& reader, const Value& value, const Node& writer) const {
    for (size_t i = 0; i < reader.outputs.size(); ++i) {
      const std::string& viewed = reader.proto().outputs[i].view_of;
      if (viewed.empty() || reader.Input(viewed) != &value) continue;
      for (const Value* view : reader.outputs[i]) {
        if (!IsFreeFor(*view, writer)) return false;
      }
    }
    return true;
  }

  absl::flat_hash_map<const Node*, Position> positions_;
};

// The input that the value may be written over, or null.
const Value* Overwritable(const Value& value) {
  const Node& writer = *value.producer;
  for (size_t i = 0; i < writer.outputs.size(); ++i) {
    const std::string& input = writer.proto().outputs[i].overwrites;
    if (!input.empty() && std::ranges::count(writer.outputs[i], &value) != 0) {
      return writer.Input(input);
    }
  }
  return nullptr;
}

}  // namespace

void FindInPlaceStates(Plan* plan) {
  plan->updated_in_place.assign(plan->graph.num_values(), nullptr);
  if (plan->graph.states.empty()) return;
  absl::flat_hash_map<std::string_view, const Value*> initials;
  for (const State& state : plan->graph.states) {
    if (state.initial != nullptr) initials[state.name] = state.initial;
  }
  const Schedule schedule(*plan);
  for (const State& state : plan->graph.states) {
    if (state.final == nullptr || !schedule.Has(state.final->producer)) continue;
    const Value* initial = initials[state.name];
    if (initial != nullptr && Overwritable(*state.final) == initial &&
        state.final->place == initial->place &&
        schedule.IsFreeFor(*initial, *state.final->producer)) {
      plan->updated_in_place[state.final->id] = initial;
    }
  }
}

}  // namespace skiff::framework
