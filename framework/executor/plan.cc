#include "skiff/framework/executor/plan.h"

#include <algorithm>
#include <unordered_map>

#include "skiff/framework/executor/in_place_states.h"
#include "skiff/framework/executor/region_cutter.h"
#include "skiff/framework/passes/kernel_selector.h"
#include "skiff/framework/passes/pass.h"
#include "skiff/framework/program/limits.h"
#include "skiff/phi/common/float_mode.h"
#include "skiff/phi/core/budget.h"
#include "skiff/phi/core/memory_account.h"
#include "skiff/phi/distributed/job.h"

namespace skiff::framework {
namespace {

StepInfo Describe(const Node& node, const Region& region, int depth) {
  StepInfo step{.type = node.type(), .depth = depth, .actor = region.id, .lane = region.lane};
  if (node.kernel != nullptr) step.key = node.kernel->key();
  for (const Value* value : node.Reads()) step.inputs.push_back(value->name);
  for (const Value* value : node.Writes()) step.outputs.push_back(value->name);
  step.place = node.IsCopy() ? node.Writes()[0]->place : node.place;
  if (node.IsCopy()) step.copied_from = node.Reads()[0]->place;
  if (node.why_on_host != nullptr) step.why_on_host = node.why_on_host;
  step.explanation = node.explanation;
  return step;
}

bool Communicates(const Node* node) { return node->proto().communication != Communication::kNone; }

void VisitRegions(const std::vector<Region>& regions, int depth, const StepVisitor& visit) {
  for (const Region& region : regions) {
    for (const PlannedStep& step : region.steps) visit(*step.node, region, depth);
    if (region.control == nullptr) continue;
    visit(*region.control, region, depth);
    VisitRegions(region.body, depth + 1, visit);
  }
}

// They were read under another budget or none. From here they count until a pass lets go of them.
void ClaimWeights(Graph* graph) {
  Values values = graph->fetches;
  for (const Node* node : graph->Nodes()) {
    for (Value* value : node->Reads()) values.push_back(value);
  }
  std::vector<bool> seen(graph->num_values());
  for (Value* value : values) {
    if (!value->is_constant() || seen[value->id]) continue;
    seen[value->id] = true;
    phi::ClaimWith(phi::MemoryClaim(value->constant.nbytes(), phi::MemoryClaim::Kind::kLimitOnly),
                   &value->constant);
  }
}

// About what the graph and one runner take for so many, beside their tensors' elements.
size_t Bookkeeping(size_t nodes, size_t values) { return 2048 * nodes + 1024 * values; }

void Optimize(const PrepareOptions& options, const GraphEdit& finish, Plan* plan) {
  PrepareOptions for_passes = options;
  // An operator that ran now could not be caught making a NaN.
  if (options.check_nan) for_passes.skipped_passes.emplace_back("fold_constants");
  RunPasses(for_passes, &plan->graph);
  plan->choices = KernelSelector(&plan->graph, options.preferred_layout).SelectAll();
  if (finish) finish(&plan->graph);
  CutIntoRegions(plan);
  FindInPlaceStates(plan);
}

}  // namespace

std::shared_ptr<const Plan> Prepare(const ProgramDesc& program, Scope* scope,
                                    const ImportOptions& import, const PrepareOptions& options) {
  return PrepareGraph([&](Graph* graph) { ImportWithinLimits(program, scope, import, graph); },
                      options);
}

void ImportWithinLimits(const ProgramDesc& program, Scope* scope, const ImportOptions& import,
                        Graph* graph) {
  const ProgramSize size = MeasureProgram(program);
  size.CheckLimits();
  phi::CheckRoomFor(Bookkeeping(size.operators, size.variables), 1);
  ImportProgram(program, scope, import, graph);
}

std::shared_ptr<Plan> PrepareGraph(const GraphEdit& build, const PrepareOptions& options,
                                   const GraphEdit& finish) {
  PADDLE_ENFORCE(!options.place.is_pinned(),
                 errors::InvalidArgument("%s is memory, and runs nothing", options.place));
  phi::GetAllocator(options.place);  // Loads the device's kernels, or says why there is no device.
  const phi::ScopedDefaultFloatMode float_mode;
  auto plan = std::make_shared<Plan>();
  plan->graph.device = options.place;
  plan->graph.may_fall_back = options.fallback;
  plan->check_nan = options.check_nan;
  plan->memory_limit = options.memory_limit;
  plan->timeout = options.timeout;
  phi::TranslateOutOfMemory([&] {
    Graph& graph = plan->graph;
    const phi::ScopedLimits building(options.memory_limit, options.timeout);
    build(&graph);
    // A new account, so that weights count once, whether or not `build` has read them.
    const phi::ScopedLimits optimizing(options.memory_limit, options.timeout);
    const phi::MemoryClaim bookkeeping(Bookkeeping(graph.Nodes().size(), graph.num_values()),
                                       phi::MemoryClaim::Kind::kLimitOnly);
    if (options.memory_limit != 0) ClaimWeights(&graph);
    Optimize(options, finish, plan.get());
    if (options.memory_limit != 0) plan->bytes_held = phi::Budget::Current()->account()->held();
  });
  // Now, and not on a lane's thread: how many threads a runner gets depends on the other ranks.
  if (std::ranges::any_of(plan->graph.Nodes(), Communicates)) phi::Job::Instance().JoinIfLaunched();
  return plan;
}

void ForEachStep(const Plan& plan, const StepVisitor& visit) {
  VisitRegions(plan.regions, 0, visit);
}

std::vector<StepInfo> DescribeSteps(const Plan& plan) {
  std::unordered_map<const Node*, const KernelChoice*> choices;
  for (const KernelChoice& choice : plan.choices) choices[choice.node] = &choice;
  std::vector<StepInfo> steps;
  ForEachStep(plan, [&](const Node& node, const Region& region, int depth) {
    steps.push_back(Describe(node, region, depth));
    if (choices.contains(&node)) steps.back().explanation = Explain(*choices[&node]);
  });
  return steps;
}

std::string DescribeActor(const Region& region) {
  const Node& first = region.control != nullptr ? *region.control : *region.steps.front().node;
  if (region.lane == Lane::kCopyIn || region.lane == Lane::kCopyOut) {
    return phi::Format("actor %d, which copies %s from %s to %s", region.id, first.Reads()[0]->name,
                       first.Reads()[0]->place, first.Writes()[0]->place);
  }
  const Node& last = region.control != nullptr ? first : *region.steps.back().node;
  return phi::Format("actor %d, which runs %s%s on %s", region.id, first.type(),
                     &last == &first ? "" : " to " + last.type(), last.place);
}

}  // namespace skiff::framework
