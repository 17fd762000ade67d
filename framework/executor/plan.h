// The result of Prepare: immutable, and shared by every predictor of a model.
#pragma once

#include <memory>
#include <vector>

#include "skiff/framework/executor/prepare_options.h"
#include "skiff/framework/executor/step_info.h"
#include "skiff/framework/graph/import.h"

namespace skiff::framework {

struct PlannedStep {
  const Node* node;
  // Shape arithmetic: another step needs its result as an attribute, and it depends on nothing but
  // constants and dims. It runs during Reshape, and not again.
  bool at_reshape;
};

// A run of steps whose shapes can all be worked out before the first of them runs. Regions end at
// control flow, after an output whose size depends on data, and before an attribute that does.
struct Region {
  std::vector<PlannedStep> steps;
  // What it reads from outside, constants apart. It reshapes when their metadata changes...
  std::vector<const Value*> inputs;
  // ...or the elements of these, which decide shapes.
  std::vector<const Value*> shape_inputs;

  // A control-flow operator is a region of its own, with no steps.
  const Node* control = nullptr;
  std::vector<Region> body;
};

struct Plan {
  static constexpr int kOwnMemory = -1;

  Graph graph;
  std::vector<Region> regions;
  // By value id. For a value that lives and dies within one region, and so is placed in the arena,
  // the last step of that region to read it. Otherwise kOwnMemory.
  std::vector<int> last_use;
};

// Imports the program, runs the passes, chooses kernels, and cuts it into regions.
std::shared_ptr<const Plan> Prepare(const ProgramDesc& program, Scope* scope,
                                    const ImportOptions& import, const PrepareOptions& options);

std::vector<StepInfo> DescribeSteps(const Plan& plan);

}  // namespace skiff::framework
