#include "skiff/framework/passes/kernel_selector.h"

#include <glog/logging.h>

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "skiff/framework/graph/static_inference.h"
#include "skiff/framework/passes/evaluate.h"
#include "skiff/framework/passes/kernel_lookup.h"
#include "skiff/framework/passes/placement.h"
#include "skiff/phi/backends/context_pool.h"
#include "skiff/phi/common/printable.h"

namespace skiff::framework {
namespace {

using phi::Backend;
using phi::CPUPlace;
using phi::DataLayout;
using phi::DataType;

// Below rank 3, channels-last is row-major.
bool LayoutMatters(const Value& value) {
  return value.is_dense() && (!value.meta.rank_known() || value.meta.rank() > 2);
}

phi::Place PlaceOf(const phi::TensorArgDef& argument, const Node& node) {
  return argument.backend == Backend::CPU ? CPUPlace() : node.place;
}

template <typename Explanation>
void Log(const Node& node, const Explanation& explanation) {
  VLOG(3) << phi::Printable(phi::Format("%s (%s) %s", node.type(), node.origin,
                                        absl::StrReplaceAll(explanation(), {{"\n", "; "}})));
}

}  // namespace

std::vector<KernelChoice> KernelSelector::SelectAll() && {
  Placement placement(graph_);
  SelectBlock(&graph_->main, &placement);
  placement.CheckFallbacks();
  const Site end{&graph_->main, nullptr};
  for (Value*& fetch : graph_->fetches) Export(end, &fetch, CPUPlace());
  for (State& state : graph_->states) {
    Export(end, &state.final, state.place == graph_->device ? state.place : CPUPlace());
  }
  return std::move(choices_);
}

void KernelSelector::SelectBlock(Block* block, Placement* placement) {
  // Transforms go before the node in hand, so the loop does not meet them.
  for (Node& node : block->nodes) {
    if (node.body) {
      SelectControlFlow(&node, placement);
      continue;
    }
    if (node.op->with_kernel()) InferStaticMeta(node);  // Passes and casts may have changed inputs.
    placement->Assign(&node);
    Select(&node, preferred_);
  }
}

void KernelSelector::SelectControlFlow(Node* node, Placement* placement) {
  const Site before{node->block, node};
  for (size_t i = 0; i < node->inputs.size(); ++i) {
    if (node->proto().inputs[i].meta_only) continue;
    for (Value*& input : node->inputs[i]) {
      Graph::SetUse(node, input, OnPlace(before, input, CPUPlace()));
    }
  }
  for (Carried& carried : node->body->carried) {
    carried.current->place = placement->OfCarried(*carried.current);
    Export(before, &carried.initial, carried.current->place);
    steady_in_[carried.current] = node->body.get();
  }
  enclosing_.push_back(node);
  SelectBlock(node->body.get(), placement);
  for (Carried& carried : node->body->carried) {
    Export({node->body.get(), nullptr}, &carried.result, carried.current->place);
  }
  for (const Carried& carried : node->body->carried) steady_in_[carried.current] = node->block;
  enclosing_.pop_back();
}

void KernelSelector::Select(Node* node, DataLayout preferred) {
  phi::KernelKey expected = ExpectedKey(*node, node->place);
  if (preferred != DataLayout::ALL_LAYOUT) expected.set_layout(preferred);
  node->kernel = &CheckedKernel(*node, expected);
  node->function = &node->kernel->function();
  TransformInputs(node, expected);
  SetOutputKeys(node);
  if (node->is_transform) return;
  choices_.push_back({node, expected});
  Log(*node, [&] { return Explain(choices_.back()); });
}

void KernelSelector::TransformInputs(Node* node, const phi::KernelKey& expected) {
  bool has_casts = false;
  for (size_t i = 0; i < node->inputs.size(); ++i) {
    const SlotDef& slot = node->proto().inputs[i];
    const Site site{node->block, node, &slot.name};
    const phi::TensorArgDef& wanted = node->kernel->inputs()[i];
    for (Value*& input : node->inputs[i]) {
      const auto use = [&](Value* value) { Graph::SetUse(node, input, value); };
      const phi::KernelKey counted =
          node->op->with_kernel()->GetKernelTypeForVar(slot.name, input->meta, expected);
      const bool may_move = counted.backend() != Backend::ALL_BACKEND && !slot.meta_only;
      const phi::Place place = PlaceOf(wanted, *node);
      // The host has every cast and layout, so a copy to it comes first, and one from it last.
      if (may_move && place.is_host()) use(OnPlace(site, input, place));
      DataType dtype = wanted.dtype;
      if (dtype == DataType::UNDEFINED && counted.dtype() != expected.dtype()) {
        dtype = expected.dtype();
      }
      if (input->is_dense() && dtype != DataType::UNDEFINED && dtype != input->meta.dtype()) {
        use(Transform(site, input, "cast", {{"out_dtype", dtype}}, ToString(input->meta.dtype()),
                      ToString(dtype)));
        has_casts = true;
      }
      if (counted.layout() != DataLayout::ALL_LAYOUT && !slot.meta_only) {
        use(InLayout(site, input, wanted.layout));
      }
      if (may_move) use(OnPlace(site, input, place));
      if (!wanted.packer) continue;
      const auto position = static_cast<int>(&input - node->inputs[i].data());
      use(Pack(site, input, wanted.packer,
               slot.duplicable ? std::optional(position) : std::nullopt));
    }
  }
  for (size_t i = 0; i < node->attr_tensors.size(); ++i) {
    const Site site{node->block, node, &node->proto().attrs[i].name};
    for (Value*& tensor : node->attr_tensors[i])
      Graph::SetUse(node, tensor, RowMajorOn(site, tensor, CPUPlace()));
  }
  if (has_casts) InferStaticMeta(*node);
}

void KernelSelector::SetOutputKeys(Node* node) const {
  for (size_t i = 0; i < node->outputs.size(); ++i) {
    const phi::TensorArgDef& given = node->kernel->outputs()[i];
    for (Value* output : node->outputs[i]) {
      if (LayoutMatters(*output)) output->meta.set_layout(given.layout);
      output->place = PlaceOf(given, *node);
      if (!node->IsCopy()) continue;
      OperatorCall call = node->BindMeta();
      output->place = node->Explained([&] {
        return node->proto().copies_to({&call, node->place});
      });
    }
  }
}

void KernelSelector::Export(Site site, Value** exported, phi::Place place) {
  if (*exported == nullptr) return;
  Value* result = RowMajorOn(site, *exported, place);
  ++result->exports;
  --std::exchange(*exported, result)->exports;
}

Value* KernelSelector::RowMajorOn(Site site, Value* value, phi::Place place) {
  if (place.is_host()) value = OnPlace(site, value, place);
  return OnPlace(site, InLayout(site, value, DataLayout::NCHW), place);
}

Value* KernelSelector::InLayout(Site site, Value* value, DataLayout layout) {
  if (value->meta.layout() == layout || !LayoutMatters(*value)) return value;
  const std::string name = ToString(layout);
  return Transform(site, value, "transfer_layout", {{"dst_layout", name}},
                   ToString(value->meta.layout()), name);
}

Value* KernelSelector::OnPlace(Site site, Value* value, phi::Place place) {
  if (place.is_host() ? value->place.is_host() : value->place == place) return value;
  return Transform(site, value, place.is_host() ? "memcpy_d2h" : "memcpy_h2d",
                   {{"dst_place_type", 0}}, ToString(value->place), ToString(place));
}

// What a block only reads is copied once, before it, and not on each of its runs.
KernelSelector::Site KernelSelector::OutsideLoops(Site site, const Value& value) const {
  if (enclosing_.empty()) return site;
  const auto carried = steady_in_.find(&value);
  const Block* home = value.producer != nullptr     ? value.producer->block
                      : carried != steady_in_.end() ? carried->second
                                                    : &graph_->main;
  const auto owner = std::ranges::find(enclosing_, home, &Node::block);
  return owner == enclosing_.end() ? site : Site{(*owner)->block, *owner};
}

Value* KernelSelector::Transform(Site site, Value* value, const char* type,
                                 const AttributeMap& attrs, const std::string& from,
                                 const std::string& to) {
  const bool is_copy = OpInfoMap::Instance().Get(type).proto.copies_to != nullptr;
  const Site home = is_copy ? OutsideLoops(site, *value) : site;
  Value*& result = transformed_[{home.block, value, to}];
  if (result != nullptr && (result->producer != nullptr || result->is_constant())) return result;
  result = graph_->NewValue(value->name + "@" + to);
  Node* node =
      graph_->Insert(home.block, home.next, type, {{"X", value}}, attrs, {{"Out", result}});
  node->is_transform = true;
  if (node->IsCopy() || (value->place == graph_->device && HasKernelOn(*node, graph_->device))) {
    node->place = graph_->device;
  }
  // Without the preference: a transform is asked for the key that does its job.
  Select(node, DataLayout::ALL_LAYOUT);
  ExplainTransform(site, from, to, node);
  if (value->is_constant()) EvaluateOnItsPlace(node);
  return result;
}

Value* KernelSelector::Pack(Site site, Value* value, const phi::Function& packer,
                            std::optional<int> position) {
  const Node& reader = *site.next;
  Value* packed = graph_->NewValue(value->name + "@packed");
  Node* node = graph_->Insert(reader.block, &reader, "pack", {{"X", value}}, {}, {{"Out", packed}});
  node->is_transform = true;
  node->kernel = reader.kernel;
  node->function = &packer;
  node->place = packed->place = reader.place;
  for (size_t i = 0; i + (position ? 3 : 2) < packer.parameters().size(); ++i) {
    PADDLE_ENFORCE(reader.attr_tensors[i].empty(),
                   errors::Unimplemented("attribute %s of %s cannot come from a tensor",
                                         reader.proto().attrs[i].name, reader.type()));
    node->attrs.push_back(reader.attrs[i]);
  }
  if (position) node->attrs.emplace_back(*position);
  packed->meta.set_layout(DataLayout::PACKED);
  ExplainTransform(site, "row-major", "packed", node);
  if (value->is_constant()) EvaluateOnItsPlace(node);
  return packed;
}

void KernelSelector::ExplainTransform(Site site, const std::string& from, const std::string& to,
                                      Node* transform) {
  const Value& value = *transform->inputs[0][0];
  if (value.is_constant() && !VLOG_IS_ON(3)) return;  // It is done at once, and will be no step.
  std::string need = "what leaves the program or its block must be";
  if (site.argument != nullptr) {
    need = phi::Format("%s %s takes its %s as", site.next->type(), site.next->kernel->key(),
                       *site.argument);
  } else if (site.next != nullptr) {
    need = site.next->type() + " takes it as";
  }
  transform->explanation =
      phi::Format("is inserted because %s is %s, and %s %s", value.name, from, need, to);
  Log(*transform, [&] { return transform->explanation; });
}

void KernelSelector::Fold(Node* node) {
  Select(node, DataLayout::ALL_LAYOUT);
  EvaluateOnItsPlace(node);
}

void KernelSelector::EvaluateOnItsPlace(Node* node) {
  std::unique_ptr<phi::DeviceContext>& dev_ctx = contexts_[node->place];
  if (!dev_ctx) dev_ctx = phi::NewDeviceContext(node->place);
  Evaluate(*dev_ctx, node, graph_);
}

}  // namespace skiff::framework
