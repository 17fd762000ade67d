#include "skiff/framework/pipeline/cost_model.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "skiff/framework/passes/pass.h"
#include "skiff/framework/pipeline/dataflow.h"
#include "skiff/framework/pipeline/rehearsal.h"

namespace skiff::framework {
namespace {

// Those of shared memory.
constexpr double kSecondsPerCrossingByte = 1 / 4e9;
constexpr double kSecondsPerCrossing = 0.02e-6;
// A value that a pass would have removed is written, and then read and written by what follows.
constexpr double kPassesOverUnfused = 4;

// Passes copy the weights that they fold, so only this much is made up for them. The largest
// weights are left out: beside their arithmetic, a fusion more or less hardly counts.
constexpr double kMostMadeUpBytes = 16 << 20;

// Fills up to `budget` bytes of the weights that were not read with ones. The rest stop being
// constants, so that nothing reads them.
void MakeUpWeights(double budget, Graph* graph) {
  Values unread;
  for (const Node* node : graph->Nodes()) {
    for (Value* value : node->Reads()) {
      if (!value->is_constant() || value->constant.HasMemoryForDims()) continue;
      value->constant = {};
      if (value->meta.dtype() == phi::DataType::FLOAT32) unread.push_back(value);
    }
  }
  std::ranges::stable_sort(unread, {}, [](const Value* value) { return value->meta.numel(); });
  for (Value* value : unread) {
    budget -= Bytes(value->meta);
    if (budget < 0) break;
    value->constant = phi::DenseTensor(phi::DataType::FLOAT32, value->meta.dims());
    std::fill_n(value->constant.data<float>(), value->meta.numel(), 1);
  }
}

// A step of the optimized model, and the values of the original that it computes.
struct FusedStep {
  std::vector<int> results;
  double seconds;
};

// Passes leave the values that they keep in place, so the ids below `originals` name the same
// tensors in both graphs. Returns nothing if the passes refuse the made-up weights.
std::vector<FusedStep> RehearseFused(const ModelOutline& model,
                                     const std::vector<phi::MetaTensor>& inputs) {
  Graph graph;
  model.Import(&graph);
  const int originals = graph.num_values();
  MakeUpWeights(kMostMadeUpBytes, &graph);
  try {
    RunPasses(model.config().prepare_options(), &graph);
  } catch (const phi::EnforceNotMet&) {
    return {};
  }
  const std::vector<Node*> nodes = graph.Nodes();
  std::vector<FusedStep> steps(nodes.size());
  std::vector<const Node*> next(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const Value* output : nodes[i]->Writes()) {
      if (output->id < originals) steps[i].results.push_back(output->id);
      if (!output->readers.empty()) next[i] = output->readers[0];
    }
  }
  const std::vector<double> seconds = Rehearse(nodes, inputs, &graph);
  // A step that a pass has added counts with the one that it serves.
  std::unordered_map<const Node*, double> inherited;
  for (size_t i = 0; i < nodes.size(); ++i) {
    steps[i].seconds = seconds[i] + inherited[nodes[i]];
    if (steps[i].results.empty()) inherited[next[i]] += steps[i].seconds;
  }
  return steps;
}

// Shares out each step's time among the nodes that it stands for, in proportion to their own.
std::vector<double> ShareOut(const std::vector<FusedStep>& steps, const std::vector<bool>& survives,
                             const Dataflow& flow, const std::vector<double>& unfused) {
  std::unordered_map<int, int> writers;  // From a value's id to a position.
  for (int position = 0; position < flow.size(); ++position) {
    if (flow.IsConstant(position)) continue;
    for (const Value* output : flow.nodes()[position]->Writes()) writers[output->id] = position;
  }
  std::vector<double> shares(flow.size());
  for (const FusedStep& step : steps) {
    std::vector<int> group;
    std::unordered_set<int> seen;
    const auto add_writer = [&](int id) {
      const auto writer = writers.find(id);
      if (writer != writers.end() && seen.insert(writer->second).second) {
        group.push_back(writer->second);
      }
    };
    std::ranges::for_each(step.results, add_writer);
    double total = 0;
    for (size_t i = 0; i < group.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      total += unfused[group[i]];
      for (const Value* input : flow.nodes()[group[i]]->Reads()) {
        if (input->id < std::ssize(survives) && !survives[input->id]) add_writer(input->id);
      }
    }
    for (int position : group) shares[position] += step.seconds * unfused[position] / total;
  }
  return shares;
}

}  // namespace

Costs EstimateCosts(const ModelOutline& model, const std::vector<phi::MetaTensor>& inputs) {
  Graph graph;
  model.Import(&graph);
  const Dataflow flow(&graph);
  const std::vector<FusedStep> steps = RehearseFused(model, inputs);
  std::vector<bool> survives(graph.num_values(), steps.empty());
  for (const Value* feed : graph.feeds) survives[feed->id] = true;
  for (const FusedStep& step : steps) {
    for (int id : step.results) survives[id] = true;
  }

  MakeUpWeights(/*budget=*/0, &graph);
  Costs costs{Rehearse(flow.nodes(), inputs, &graph), std::vector<double>(flow.size() + 1)};
  if (!steps.empty()) costs.nodes = ShareOut(steps, survives, flow, costs.nodes);
  for (const auto& [value, first, last] : flow.crossings()) {
    const double rate =
        kSecondsPerCrossingByte + (survives[value->id] ? 0 : kPassesOverUnfused * kSecondsPerByte);
    const double seconds = kSecondsPerCrossing + Bytes(value->meta) * rate;
    for (int cut = first; cut <= last; ++cut) costs.cuts[cut] += seconds;
  }
  for (int cut = 0; cut <= flow.size(); ++cut) {
    if (!flow.MayCutAt(cut)) costs.cuts[cut] = Costs::kNever;
  }
  return costs;
}

}  // namespace skiff::framework
