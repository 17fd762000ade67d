#include "skiff/framework/executor/in_place_states.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace skiff::framework {
namespace {

// The order of block 0's steps.
class Schedule {
 public:
  explicit Schedule(const Plan& plan) {
    for (const Region& region : plan.regions) {
      for (const PlannedStep& step : region.steps) {
        positions_.emplace(step.node, Position{region.lane, positions_.size()});
        for (const Value* value : step.node->ElementReads()) ++reads_[{step.node, value}];
      }
    }
  }

  bool Has(const Node* node) const { return positions_.contains(node); }

  // Whether all reads of the value's memory have ended when `writer` starts, but for its own one.
  bool IsFreeFor(const Value& state, const Node& writer) const {
    // Views of it count too, and their chain may be as long as the program.
    for (std::vector<const Value*> pending = {&state}; !pending.empty();) {
      const Value& value = *pending.back();
      pending.pop_back();
      if (value.exports != 0) return false;
      for (const Node* reader : value.readers) {
        const auto reads = CountElementReads(*reader, value);
        if (reader == &writer) {
          if (reads != 1 || value.producer != nullptr) return false;
        } else if (reads != 0) {
          if (!EndsBefore(*reader, writer)) return false;
          AppendViews(*reader, value, &pending);
        }
      }
    }
    return true;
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

  int64_t CountElementReads(const Node& reader, const Value& value) const {
    if (!Has(&reader)) return std::ranges::count(reader.ElementReads(), &value);
    const auto found = reads_.find({&reader, &value});
    return found != reads_.end() ? found->second : 0;
  }

  static void AppendViews(const Node& reader, const Value& value,
                          std::vector<const Value*>* views) {
    for (size_t i = 0; i < reader.outputs.size(); ++i) {
      const std::string& viewed = reader.proto().outputs[i].view_of;
      if (viewed.empty() || reader.Input(viewed) != &value) continue;
      views->insert(views->end(), reader.outputs[i].begin(), reader.outputs[i].end());
    }
  }

  std::unordered_map<const Node*, Position> positions_;
  std::map<std::pair<const Node*, const Value*>, int> reads_;  // Of elements.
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
  std::unordered_map<std::string_view, const Value*> initials;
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
