#include "skiff/framework/passes/placement.h"

#include <algorithm>

#include "skiff/framework/passes/kernel_lookup.h"

namespace skiff::framework {
namespace {

constexpr const char* kAskedFor = "its op_device is cpu";
constexpr const char* kShapeArithmetic = "shape arithmetic";
constexpr const char* kNoKernel = "the device has no kernel for it";
constexpr const char* kSavesACopy = "it passes on what is on the host";

bool IsFloating(const Value* value) { return phi::IsFloating(value->meta.dtype()); }

}  // namespace

Placement::Placement(Graph* graph) : graph_(*graph) {
  if (graph->device.is_host()) return;
  shapes_.emplace(graph);
  demand_.resize(graph->num_values());
  for (const Value* fetch : graph->fetches) ++demand_[fetch->id].host;
  const std::vector<Node*> nodes = graph->Nodes();
  std::for_each(nodes.rbegin(), nodes.rend(), [&](const Node* node) { AddDemandOf(*node); });
}

Values Placement::PassedOn(const Node& node) const {
  const Values writes = node.Writes();
  if (node.IsCopy() || node.outputs.size() != 1 || writes.size() != 1 || !writes[0]->is_dense()) {
    return {};
  }
  const std::string& viewed = node.proto().outputs[0].view_of;
  if (!viewed.empty()) return {node.Input(viewed)};
  // A kernel that serves every backend has no way to reach elements, other than to copy them.
  const bool only_copies =
      node.inputs.size() == 1 &&
      KernelOn(node, graph_.device)->key().backend() == phi::Backend::ALL_BACKEND;
  return only_copies ? node.inputs[0] : Values();
}

void Placement::AddDemandOf(const Node& node) {
  // These take their input from wherever it is.
  if (node.IsCopy() || node.proto().communication == Communication::kSend) return;
  const bool on_host = node.body || WhyOnHost(node) != nullptr;
  for (const Value* value : node.AttrReads()) ++demand_[value->id].host;
  if (node.body) {
    for (const Carried& carried : node.body->carried) {
      if (carried.initial == nullptr) continue;
      Demand& demand = demand_[carried.initial->id];
      ++(OfCarried(*carried.current).is_host() ? demand.host : demand.device);
    }
  }
  const Values sources = on_host ? Values() : PassedOn(node);
  for (const Value* source : sources) {
    demand_[source->id].host += demand_[node.Writes()[0]->id].host;
    demand_[source->id].device += demand_[node.Writes()[0]->id].device;
  }
  if (!sources.empty()) return;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.proto().inputs[i].meta_only) continue;
    for (const Value* value : node.inputs[i]) {
      ++(on_host ? demand_[value->id].host : demand_[value->id].device);
    }
  }
}

const char* Placement::WhyOnHost(const Node& node) const {
  if (node.IsCopy()) return nullptr;
  if (node.host_only) return kAskedFor;
  // Integers that come from shapes alone are sizes, counters or indices, even if they decide none.
  if (shapes_->DecidesAShape(node) ||
      (shapes_->IsFromShapes(node) && std::ranges::none_of(node.Writes(), IsFloating))) {
    return kShapeArithmetic;
  }
  return HasKernelOn(node, graph_.device) ? nullptr : kNoKernel;
}

bool Placement::PassingIsBetterOnDevice(const Values& sources, const Value& result) const {
  const Demand& own = demand_[result.id];
  const auto on_device =
      std::ranges::find_if(sources, [](const Value* source) { return !source->place.is_host(); });
  if (on_device == sources.end()) return sources.size() == 1 && own.device > 0 && own.host == 0;
  const bool source_goes_to_host_anyway = demand_[(*on_device)->id].host > own.host;
  return own.device > 0 || !source_goes_to_host_anyway;
}

bool Placement::StaysOnHost(const Node& node) const {
  if (node.proto().communication == Communication::kSend) {
    return std::ranges::all_of(node.Reads(),
                               [](const Value* sent) { return sent->place.is_host(); });
  }
  return node.proto().communication == Communication::kReceive &&
         std::ranges::all_of(
             node.Writes(), [&](const Value* message) { return demand_[message->id].device == 0; });
}

void Placement::Assign(Node* node) {
  if (graph_.device.is_host()) return;
  const char* reason = WhyOnHost(*node);
  const Values sources = reason == nullptr ? PassedOn(*node) : Values();
  if (!sources.empty() && !PassingIsBetterOnDevice(sources, *node->Writes()[0])) {
    reason = kSavesACopy;
  }
  if (reason == nullptr && StaysOnHost(*node)) reason = kSavesACopy;
  if (reason == kNoKernel) {
    fallbacks_.insert(
        phi::Format("%s (%s)", node->type(), ExpectedKey(*node, graph_.device).dtype()));
  }
  node->place = reason == nullptr ? graph_.device : phi::CPUPlace();
  node->why_on_host = reason;
}

phi::Place Placement::OfCarried(const Value& current) const {
  // Conditions and counters are read by the host on every turn.
  const bool on_device =
      !graph_.device.is_host() && IsFloating(&current) && demand_[current.id].device > 0;
  return on_device ? graph_.device : phi::CPUPlace();
}

void Placement::CheckFallbacks() const {
  PADDLE_ENFORCE(graph_.may_fall_back || fallbacks_.empty(),
                 errors::Unimplemented("fallback to the CPU is off, and %s has no kernel for %s",
                                       graph_.device, fallbacks_));
}

}  // namespace skiff::framework
