#pragma once

#include <string>
#include <vector>

#include "skiff/framework/executor/step_info.h"
#include "skiff/framework/graph/graph.h"

namespace skiff::framework {

struct PlannedStep {
  const Node* node;
  // Shape arithmetic: another step needs its result as an attribute, and it depends on nothing but
  // constants and dims. It runs on the host during Reshape, and not again.
  bool at_reshape;
};

// A run of steps whose shapes can all be worked out before the first of them runs. Regions end at
// control flow, after an output whose size depends on data, before an attribute that does, and
// wherever data passes to or from another lane. A copy between places is a region of its own, and
// so is an operator that communicates.
struct Region {
  int id = 0;  // Counts through the whole plan.
  Lane lane = Lane::kHost;
  std::vector<PlannedStep> steps = {};
  // What it reads from outside, constants apart. It reshapes when their metadata changes...
  std::vector<const Value*> inputs = {};
  // ...or the elements of these, which decide shapes.
  std::vector<const Value*> shape_inputs = {};

  // A control-flow operator is a region of its own, with no steps.
  const Node* control = nullptr;
  std::vector<Region> body = {};

  // As an actor. Positions are among the regions of its block, where it follows all that it awaits.
  std::vector<int> awaits = {};  // For data, or only for order.
  std::vector<int> signals = {};
  // Device and pinned tensors that are freed when their last reader has run.
  struct Lent {
    const Value* value;
    int readers;  // Regions, apart from this one.
  };
  std::vector<Lent> lends = {};
  std::vector<const Value*> borrows = {};
};

constexpr bool IsCommLane(Lane lane) { return lane >= Lane::kSend; }

// "actor 3, which copies x from cpu to gpu:0".
std::string DescribeActor(const Region& region);

}  // namespace skiff::framework
