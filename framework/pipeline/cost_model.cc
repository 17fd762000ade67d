#include "skiff/framework/pipeline/cost_model.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "skiff/framework/graph/static_inference.h"
#include "skiff/framework/passes/kernel_selector.h"
#include "skiff/framework/passes/pass.h"
#include "skiff/framework/pipeline/dataflow.h"

namespace skiff::framework {
namespace {

// Only the ratios matter. They are those of one AVX2 core and of shared memory.
constexpr double kSecondsPerFlop = 1 / 80e9;
constexpr double kSecondsPerByte = 1 / 20e9;
constexpr double kSecondsPerNode = 0.1e-6;
constexpr double kSecondsPerCrossingByte = 1 / 4e9;
constexpr double kSecondsPerCrossing = 0.02e-6;
// A value that a pass would have removed is written, and then read and written by what follows.
constexpr double kPassesOverUnfused = 4;

// Passes copy the weights that they fold, so only this much is made up for them. The largest
// weights are left out: beside their arithmetic, a fusion more or less hardly counts.
constexpr double kMostMadeUpBytes = 16 << 20;

constexpr double kNever = std::numeric_limits<double>::infinity();

double Elements(const phi::MetaTensor& tensor) {
  double elements = 1;
  for (int64_t size : tensor.dims()) elements *= static_cast<double>(std::max<int64_t>(size, 0));
  return tensor.type() == phi::TensorType::kDense ? elements : 0;
}

double Bytes(const phi::MetaTensor& tensor) {
  if (tensor.dtype() == phi::DataType::UNDEFINED) return 0;
  return Elements(tensor) * static_cast<double>(phi::SizeOf(tensor.dtype()));
}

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

// A size that depends on data or on a LoD is taken to be that of the first input.
void GuessUnknownDims(const Node& node) {
  const Values reads = node.Reads();
  const phi::DDim like = reads.empty() ? phi::DDim() : reads[0]->meta.dims();
  for (Value* output : node.Writes()) {
    phi::DDim dims = output->meta.dims();
    for (int axis = 0; axis < dims.size(); ++axis) {
      if (dims[axis] < 0) dims[axis] = axis < like.size() && like[axis] >= 0 ? like[axis] : 1;
    }
    output->meta.set_dims(dims);
    output->meta.set_rank_known(true);
  }
}

bool IsShapeArithmetic(const Node& node) {
  const auto is_small = [](const Value* value) {
    return Elements(value->meta) <= phi::DDim::kMaxRank;
  };
  return node.IsRepeatable() && !node.IsCopy() && !node.HasDataDependentShape() &&
         std::ranges::all_of(node.Reads(), &Value::is_dense) &&
         std::ranges::all_of(node.ElementReads(), &Value::is_constant) &&
         std::ranges::all_of(node.Writes(), is_small);
}

// Gives the outputs their real dims, or else a guess. Returns whether InferMeta has accepted the
// arguments, which kernels and counts of flops take on trust.
bool InferRealMeta(const Node& node) {
  const Values outputs = node.Writes();
  std::vector<phi::MetaTensor> before;
  for (const Value* output : outputs) before.push_back(output->meta);
  const auto has_dtype = [](const Value* value) {
    return value->meta.dtype() != phi::DataType::UNDEFINED;
  };
  bool accepted = std::ranges::all_of(node.Reads(), has_dtype) &&
                  std::ranges::all_of(node.AttrReads(), &Value::is_constant);
  try {
    InferStaticMeta(node);
  } catch (const phi::EnforceNotMet&) {
    // A wrong guess, or a fault that the run will report.
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i]->meta = before[i];
    accepted = false;
  }
  GuessUnknownDims(node);
  return accepted;
}

double Seconds(const Node& node, bool may_count_flops) {
  double written = 0;
  double flops = 0;
  for (size_t slot = 0; slot < node.outputs.size(); ++slot) {
    if (!node.proto().outputs[slot].view_of.empty()) return kSecondsPerNode;
    for (const Value* output : node.outputs[slot]) {
      written += Bytes(output->meta);
      flops += Elements(output->meta);
    }
  }
  const auto count_flops = may_count_flops ? node.proto().count_flops : nullptr;
  OperatorCall call = node.BindMeta();
  if (count_flops != nullptr) flops = count_flops(OperatorContext(&call));
  double read = 0;
  for (const Value* input : node.ElementReads()) {
    // An operator with no arithmetic to count, such as an embedding, reads what it writes.
    read += count_flops != nullptr ? Bytes(input->meta) : std::min(Bytes(input->meta), written);
  }
  return kSecondsPerNode + flops * kSecondsPerFlop + (read + written) * kSecondsPerByte;
}

// Gives every value its real dims, as Reshape would, and returns the seconds of each of `nodes`.
std::vector<double> Rehearse(const std::vector<Node*>& nodes,
                             const std::vector<phi::MetaTensor>& inputs, Graph* graph) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    Value* feed = graph->feeds[i];
    if (inputs[i].rank() == feed->meta.rank()) feed->meta.set_dims(inputs[i].dims());
  }
  KernelSelector selector(graph);
  std::vector<double> seconds(nodes.size(), kSecondsPerNode);
  for (size_t i = 0; i < nodes.size(); ++i) {
    Node* node = nodes[i];
    try {
      const bool accepted = InferRealMeta(*node);
      if (!accepted || !IsShapeArithmetic(*node)) {
        seconds[i] = Seconds(*node, accepted);
        continue;
      }
      for (Value* input : node->Reads()) input->constant.share_meta(input->meta);
      selector.Fold(node);
    } catch (const phi::EnforceNotMet&) {
      // The arithmetic has failed, or a guessed size overflows.
      for (Value* output : node->Writes()) output->constant = {};
    }
  }
  return seconds;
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
  absl::flat_hash_map<const Node*, double> inherited;
  for (size_t i = 0; i < nodes.size(); ++i) {
    steps[i].seconds = seconds[i] + inherited[nodes[i]];
    if (steps[i].results.empty()) inherited[next[i]] += steps[i].seconds;
  }
  return steps;
}

// Shares out each step's time among the nodes that it stands for, in proportion to their own.
std::vector<double> ShareOut(const std::vector<FusedStep>& steps, const std::vector<bool>& survives,
                             const Dataflow& flow, const std::vector<double>& unfused) {
  absl::flat_hash_map<int, int> writers;  // From a value's id to a position.
  for (int position = 0; position < flow.size(); ++position) {
    if (flow.IsConstant(position)) continue;
    for (const Value* output : flow.nodes()[position]->Writes()) writers[output->id] = position;
  }
  std::vector<double> shares(flow.size());
  for (const FusedStep& step : steps) {
    std::vector<int> group;
    absl::flat_hash_set<int> seen;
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
    if (!flow.MayCutAt(cut)) costs.cuts[cut] = kNever;
  }
  return costs;
}

// The slowest stage sets the pace, but minimising only its cost would leave the other cuts to
// chance. A sum of high powers is ruled by that stage, and still evens out the rest.
std::vector<int> ChooseCuts(const Costs& costs, int stages) {
  const int size = static_cast<int>(costs.nodes.size());
  std::vector<double> before(size + 1);
  std::partial_sum(costs.nodes.begin(), costs.nodes.end(), before.begin() + 1);
  const double unit = before.back() + costs.cuts.front() + costs.cuts.back() + kSecondsPerNode;
  const auto penalty = [&](double seconds) {
    double power = seconds / unit;
    for (int squarings = 0; squarings < 4; ++squarings) power *= power;
    return power;
  };

  // best[end] is the least penalty of the stages so far if they end there. Rank 0 reads its inputs
  // from no other rank, but receives the outputs.
  std::vector<double> best(size + 1);
  for (int end = 0; end <= size; ++end) {
    best[end] = penalty(costs.cuts.back() + before[end] + costs.cuts[end]);
  }
  std::vector starts(stages, std::vector<int>(size + 1));
  for (int stage = 1; stage < stages; ++stage) {
    for (int end = size; end >= 0; --end) {
      double least = kNever;
      for (int start = end; start >= 0 && std::isfinite(costs.cuts[end]); --start) {
        const double own = before[end] - before[start] + costs.cuts[end];
        if (penalty(own) > least) break;
        const double total = best[start] + penalty(costs.cuts[start] + own);
        if (total >= least) continue;
        least = total;
        starts[stage][end] = start;
      }
      best[end] = least;
    }
  }
  std::vector<int> cuts(stages + 1, size);
  for (int stage = stages - 1; stage >= 0; --stage) cuts[stage] = starts[stage][cuts[stage + 1]];
  return cuts;
}

}  // namespace skiff::framework
