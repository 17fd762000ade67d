// Estimates where a model's time goes, without its weights and without running it.
#pragma once

#include <vector>

#include "skiff/framework/pipeline/model_outline.h"

namespace skiff::framework {

// In seconds on a typical core, by position as in Dataflow.
struct Costs {
  // Of each node, once passes have fused it.
  std::vector<double> nodes;
  // What a cut costs the stage on either side of it: moving the data, and any fusion that it
  // prevents. Infinite where there can be no cut.
  std::vector<double> cuts;
};

// `inputs` are in the order of the model's. It throws only what importing the model does: any other
// fault is left for the stage that meets it.
Costs EstimateCosts(const ModelOutline& model, const std::vector<phi::MetaTensor>& inputs);

// The `stages` + 1 positions, from 0 to the number of nodes, that even out the stages' costs. A
// stage is empty if no cut would help.
std::vector<int> ChooseCuts(const Costs& costs, int stages);

}  // namespace skiff::framework
