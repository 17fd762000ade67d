#include "skiff/framework/pipeline/rehearsal.h"

#include <algorithm>

#include "skiff/framework/graph/static_inference.h"
#include "skiff/framework/passes/kernel_selector.h"

namespace skiff::framework {
namespace {

double Elements(const phi::MetaTensor& tensor) {
  double elements = 1;
  for (int64_t size : tensor.dims()) elements *= static_cast<double>(std::max<int64_t>(size, 0));
  return tensor.type() == phi::TensorType::kDense ? elements : 0;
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

}  // namespace

double Bytes(const phi::MetaTensor& tensor) {
  if (tensor.dtype() == phi::DataType::UNDEFINED) return 0;
  return Elements(tensor) * static_cast<double>(phi::SizeOf(tensor.dtype()));
}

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

}  // namespace skiff::framework
