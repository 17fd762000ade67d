// The result of Prepare: immutable, and shared by every predictor of a model.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "skiff/framework/executor/prepare_options.h"
#include "skiff/framework/executor/region.h"
#include "skiff/framework/graph/import.h"
#include "skiff/framework/passes/kernel_choice.h"

namespace skiff::framework {

struct Plan {
  static constexpr int kOwnMemory = -1;

  Graph graph;
  std::vector<Region> regions;
  // By value id. For a value that lives and dies within one region, and so is placed in the arena,
  // the last step of that region to read it. Otherwise kOwnMemory.
  std::vector<int> last_use;
  // By value id. For a state's new value that may be written over its old one, the old one.
  std::vector<const Value*> updated_in_place;
  // Whether any region is off the host's lane. They then run as actors.
  bool spans_places = false;
  bool check_nan = false;
  size_t memory_limit = 0;
  double timeout = 0;
  size_t bytes_held = 0;  // By the plan, weights and all. Counted only if there is a limit.
  std::vector<KernelChoice> choices;
  // Off where an earlier part of the same program has computed them, whose ranks may be unknown.
  bool checks_feeds = true;
};

// Imports the program, runs the passes, chooses places and kernels, and cuts it into regions.
std::shared_ptr<const Plan> Prepare(const ProgramDesc& program, Scope* scope,
                                    const ImportOptions& import, const PrepareOptions& options);
// The same, for the graph that `build` makes. `finish` may change it once its kernels are chosen.
using GraphEdit = std::function<void(Graph*)>;
std::shared_ptr<Plan> PrepareGraph(const GraphEdit& build, const PrepareOptions& options,
                                   const GraphEdit& finish = {});
// ImportProgram, unless the program is too large for the stated limits or for this thread's budget.
void ImportWithinLimits(const ProgramDesc& program, Scope* scope, const ImportOptions& import,
                        Graph* graph);

// In the order that numbers them: the steps of a block follow the operator that owns it.
using StepVisitor = std::function<void(const Node& node, const Region& region, int depth)>;
void ForEachStep(const Plan& plan, const StepVisitor& visit);
std::vector<StepInfo> DescribeSteps(const Plan& plan);

}  // namespace skiff::framework
