#include "skiff/framework/executor/region_cutter.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "skiff/framework/graph/shape_arithmetic.h"
#include "skiff/phi/core/budget.h"

namespace skiff::framework {
namespace {

constexpr int kNone = -1;

// The values whose elements must be there when the node reshapes.
Values ReshapeReads(const PlannedStep& step) {
  return step.at_reshape ? step.node->ElementReads() : step.node->AttrReads();
}

Lane LaneOf(const Node& node) {
  const Communication communication = node.proto().communication;
  if (communication == Communication::kSend) return Lane::kSend;
  if (communication == Communication::kReceive) return Lane::kReceive;
  if (communication == Communication::kCollective) return Lane::kCollective;
  if (!node.IsCopy()) return node.place.is_host() ? Lane::kHost : Lane::kDevice;
  if (!node.Writes()[0]->place.is_host()) return Lane::kCopyIn;
  return node.place.is_host() && node.Reads()[0]->place.is_host() ? Lane::kHost : Lane::kCopyOut;
}

bool IsCopyLane(Lane lane) { return lane == Lane::kCopyIn || lane == Lane::kCopyOut; }

// On any other lane, a region has one step.
bool Computes(Lane lane) { return lane == Lane::kHost || lane == Lane::kDevice; }

bool TouchesAnArray(const Node& node) {
  const auto is_array = [](const Value* value) {
    return value->meta.type() == phi::TensorType::kTensorArray;
  };
  return std::ranges::any_of(node.Reads(), is_array) ||
         std::ranges::any_of(node.Writes(), is_array);
}

void FindInputs(Region* region) {
  std::unordered_set<const Value*> seen;
  std::unordered_set<const Value*> seen_for_shape;
  for (const PlannedStep& step : region->steps) {
    for (const Value* value : step.node->Reads()) {
      // An array's metadata says nothing of its elements.
      const bool has_dims = value->meta.type() != phi::TensorType::kTensorArray;
      if (has_dims && !value->is_constant() && seen.insert(value).second) {
        region->inputs.push_back(value);
      }
    }
    for (const Value* value : ReshapeReads(step)) {
      if (!value->is_constant() && seen_for_shape.insert(value).second) {
        region->shape_inputs.push_back(value);
      }
    }
    for (const Value* value : step.node->Writes()) {
      seen.insert(value);
      seen_for_shape.insert(value);
    }
  }
}

// Cuts one block.
class RegionCutter {
 public:
  RegionCutter(Plan* plan, const ShapeArithmetic& shapes, int* next_id)
      : plan_(plan), shapes_(shapes), next_id_(next_id) {}

  std::vector<Region> Cut(const Block& block) && {
    AssignLanes(block);
    for (const Node& node : block.nodes) {
      phi::CheckInterruption();
      node.body ? AddControlFlow(node) : AddStep(node);
      for (const Value* value : node.ElementReads()) element_reads_.emplace(&node, value);
    }
    for (int position = 0; position < std::ssize(regions_); ++position) {
      FindInputs(&regions_[position]);
      FindLifetimes(position);
      for (int source : regions_[position].awaits) regions_[source].signals.push_back(position);
    }
    return std::move(regions_);
  }

 private:
  struct Position {
    Lane lane;
    int region = kNone;
    int step = 0;
  };
  // A lane's latest region.
  struct Latest {
    int region = kNone;
    bool open = false;
    std::unordered_set<const Value*> computed = {};  // By it, when it runs.
  };

  Latest& LatestOn(Lane lane) { return latest_[static_cast<int>(lane)]; }

  // Shape arithmetic joins the work that follows it, whose region it would otherwise cut in two.
  void AssignLanes(const Block& block) {
    Lane following = Lane::kHost;
    for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) {
      const Lane lane = shapes_.DecidesAShape(*node) ? following : LaneOf(*node);
      if (Computes(lane)) following = lane;
      positions_.emplace(&*node, Position{lane});
      plan_->spans_places = plan_->spans_places || lane != Lane::kHost;
    }
  }

  // The regions of other lanes whose results the node reads.
  std::vector<int> Sources(const Node& node, Lane lane) const {
    std::vector<int> sources;
    for (const Value* value : node.Reads()) {
      const auto producer = positions_.find(value->producer);
      if (producer != positions_.end() && (producer->second.lane != lane || IsCopyLane(lane))) {
        sources.push_back(producer->second.region);
      }
    }
    return sources;
  }

  bool IsReadOnAnotherLane(const Node& node, Lane lane) const {
    for (const Value* value : node.Writes()) {
      for (const Node* reader : value->readers) {
        const auto found = positions_.find(reader);
        if (found != positions_.end() && !reader->body && found->second.lane != lane) return true;
      }
    }
    return false;
  }

  void Await(int source) {
    Region& region = regions_.back();
    int& latest = awaited_.try_emplace({region.lane, source}, kNone).first->second;
    if (source != kNone && latest != region.id) region.awaits.push_back(source);
    latest = region.id;
  }

  // All regions but copies keep the program's order within their lane, as arrays, messages and
  // other side effects need.
  void Open(Lane lane) {
    regions_.push_back({.id = (*next_id_)++, .lane = lane});
    Await(barrier_);
    if (!IsCopyLane(lane)) Await(LatestOn(lane).region);
    if (lane == Lane::kDevice) {
      for (int copy : std::exchange(overdue_, {})) Await(copy);
    }
    LatestOn(lane) = {static_cast<int>(regions_.size()) - 1, true};
  }

  // The newest region awaits all that the lane has been given so far, and no more.
  void Follow(Lane lane) {
    Await(LatestOn(lane).region);
    LatestOn(lane).open = false;
  }

  // A step that needs something new from another lane starts a region, so that the steps before it
  // do not wait for that too. And one whose result another lane needs ends its region.
  void AddStep(const Node& node) {
    const PlannedStep step{&node, shapes_.DecidesAShape(node)};
    Position& position = positions_.at(&node);
    Latest& latest = LatestOn(position.lane);
    const std::vector<int> sources = Sources(node, position.lane);
    const auto is_awaited = [&](int source) { return awaited_.contains({position.lane, source}); };
    const auto is_computed = [&](const Value* value) { return latest.computed.contains(value); };
    if (!latest.open || !std::ranges::all_of(sources, is_awaited) ||
        std::ranges::any_of(ReshapeReads(step), is_computed)) {
      Open(position.lane);
      for (int source : sources) Await(source);
    }
    // A copy that the program asks for starts where it stands and no sooner: that is how a program
    // that has moved a tensor off the device says when there is room for it again.
    // So does a receive, whose timeout would otherwise run during the work that its sender needs.
    if ((IsCopyLane(position.lane) && !node.is_transform) || position.lane == Lane::kReceive) {
      Follow(plan_->graph.device.is_host() ? Lane::kHost : Lane::kDevice);
      if (position.lane == Lane::kCopyOut) NoteLeaving(latest.region);
    }
    // Arrays change in place, so all that touch them take their turn in the host's order.
    if (IsCommLane(position.lane) && TouchesAnArray(node)) {
      Follow(Lane::kHost);
      LatestOn(Lane::kHost) = {latest.region};
    }

    std::vector<PlannedStep>& steps = regions_[latest.region].steps;
    position.region = latest.region;
    position.step = static_cast<int>(steps.size());
    steps.push_back(step);
    if (!step.at_reshape) {
      for (const Value* value : node.Writes()) latest.computed.insert(value);
    }
    latest.open = Computes(position.lane) && !node.HasDataDependentShape() &&
                  !IsReadOnAnotherLane(node, position.lane);
  }

  // A tensor keeps its memory until its copy off the device has ended. So that a device which
  // outruns its copies does not fill up with them, it may be only one round of them ahead.
  void NoteLeaving(int copy) {
    const int after = LatestOn(Lane::kDevice).region;
    if (std::exchange(leaving_after_, after) != after) overdue_ = std::exchange(leaving_, {});
    leaving_.push_back(copy);
  }

  // Nothing else runs beside a block, which may read whatever came before it.
  void AddControlFlow(const Node& node) {
    const int position = static_cast<int>(regions_.size());
    Region& region = regions_.emplace_back(Region{.id = (*next_id_)++, .control = &node});
    for (int source = std::max(barrier_, 0); source < position; ++source) {
      region.awaits.push_back(source);
    }
    region.body = RegionCutter(plan_, shapes_, next_id_).Cut(*node.body);
    positions_.at(&node).region = barrier_ = position;
    latest_ = {};
  }

  void FindLifetimes(int position) {
    for (const PlannedStep& step : regions_[position].steps) {
      if (step.at_reshape) continue;
      const Node& node = *step.node;
      const bool may_use_arena =
          !node.IsCopy() && !IsCommLane(regions_[position].lane) && !node.HasDataDependentShape();
      for (const Value* value : node.Writes()) FindLifetime(node, value, position, may_use_arena);
    }
  }

  void FindLifetime(const Node& producer, const Value* value, int position, bool may_use_arena) {
    if (value->exports > 0) return;
    int last = positions_.at(&producer).step;
    std::unordered_set<int> other_regions;
    for (const Node* reader : value->readers) {
      const auto found = positions_.find(reader);
      if (found == positions_.end()) return;  // An inner block reads it, any number of times.
      // Metadata outlasts the memory.
      if (!element_reads_.contains({reader, value})) continue;
      if (found->second.region != position) other_regions.insert(found->second.region);
      last = std::max(last, found->second.step);
    }
    const bool suits_arena = may_use_arena && value->is_dense() && value->place == producer.place &&
                             value->meta.layout() != phi::DataLayout::PACKED;
    if (suits_arena && other_regions.empty()) {
      plan_->last_use[value->id] = last;
    } else if (value->place != phi::CPUPlace()) {
      regions_[position].lends.push_back({value, static_cast<int>(other_regions.size())});
      for (int reader : other_regions) regions_[reader].borrows.push_back(value);
    }
  }

  Plan* plan_;
  const ShapeArithmetic& shapes_;
  int* next_id_;
  std::vector<Region> regions_;
  std::unordered_map<const Node*, Position> positions_;
  std::array<Latest, kLanes> latest_;
  // What some region of a lane awaits has ended before its later ones start too. With each is the
  // last region to await it.
  std::map<std::pair<Lane, int>, int> awaited_;
  std::set<std::pair<const Node*, const Value*>> element_reads_;
  int barrier_ = kNone;  // The latest control flow.
  // The program's latest copies off the device, which all follow one region of it...
  std::vector<int> leaving_;
  int leaving_after_ = kNone;
  std::vector<int> overdue_;  // ...and those before them, for which its next region waits.
};

}  // namespace

void CutIntoRegions(Plan* plan) {
  plan->last_use.assign(plan->graph.num_values(), Plan::kOwnMemory);
  const ShapeArithmetic shapes(&plan->graph);
  int next_id = 0;
  plan->regions = RegionCutter(plan, shapes, &next_id).Cut(plan->graph.main);
}

}  // namespace skiff::framework
