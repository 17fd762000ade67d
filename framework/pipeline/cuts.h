// Chooses where the stages of a pipeline meet.
#pragma once

#include <limits>
#include <vector>

namespace skiff::framework {

// In seconds on a typical core, by position as in Dataflow.
struct Costs {
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  // Of each node, once passes have fused it.
  std::vector<double> nodes;
  // What a cut costs the stage on either side of it: moving the data, and any fusion that it
  // prevents. kNever where there can be no cut.
  std::vector<double> cuts;
};

// The `stages` + 1 positions, from 0 to the number of nodes, that even out the stages' costs. A
// stage is empty if no cut would help.
std::vector<int> ChooseCuts(const Costs& costs, int stages);

}  // namespace skiff::framework
