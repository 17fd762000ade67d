#include "skiff/framework/passes/kernel_selector.h"

#include <glog/logging.h>

#include <algorithm>

#include "skiff/framework/executor/step.h"
#include "skiff/framework/graph/static_inference.h"
#include "skiff/framework/registry/signature.h"
#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/core/kernel_factory.h"

namespace skiff::framework {
namespace {

using phi::DataLayout;
using phi::DataType;
using phi::TensorType;

// Below rank 3, channels-last is row-major.
bool LayoutMatters(const Value& value) { return !value.meta.rank_known() || value.meta.rank() > 2; }

// A kernel casts its arguments down from MetaTensor unchecked, so this must hold for each of them.
void CheckVariableTypes(const std::vector<Values>& slots,
                        const std::vector<phi::TensorArgDef>& defs) {
  for (size_t i = 0; i < slots.size(); ++i) {
    for (const Value* value : slots[i]) {
      PADDLE_ENFORCE(defs[i].type == TensorType::kAny || defs[i].type == value->meta.type(),
                     errors::InvalidArgument("%s is a %s where the kernel takes a %s", value->name,
                                             value->meta.type(), defs[i].type));
    }
  }
}

}  // namespace

void KernelSelector::SelectAll() {
  SelectBlock(&graph_->main);
  const Site end{&graph_->main, nullptr};
  for (Value*& fetch : graph_->fetches) MakeRowMajor(end, &fetch);
  for (State& state : graph_->states) MakeRowMajor(end, &state.final);
}

void KernelSelector::SelectBlock(Block* block) {
  // Transforms go before the node in hand, so the loop does not meet them.
  for (Node& node : block->nodes) {
    if (!node.body) {
      Select(&node);
      continue;
    }
    for (Carried& carried : node.body->carried) MakeRowMajor({block, &node}, &carried.initial);
    SelectBlock(node.body.get());
    for (Carried& carried : node.body->carried) {
      MakeRowMajor({node.body.get(), nullptr}, &carried.result);
    }
  }
}

void KernelSelector::Select(Node* node) {
  PADDLE_ENFORCE_NOT_NULL(node->op->with_kernel(),
                          errors::Unimplemented("operator %s cannot run", node->type()));
  InferStaticMeta(*node);  // Passes and casts may have changed its inputs.
  OperatorCall call = node->BindMeta();
  phi::KernelKey expected;
  try {
    expected = node->op->with_kernel()->GetExpectedKernelType({&call, phi::CPUPlace()});
    if (preferred_ != DataLayout::ALL_LAYOUT) expected.set_layout(preferred_);
    node->kernel = &FindKernel(*node, expected);
    node->function = &node->kernel->function();
  } catch (phi::EnforceNotMet& error) {
    error.AddContext(node->Describe(call));
    throw;
  }
  VLOG(3) << node->type() << " (" << node->origin << ") asks for " << ToString(expected)
          << " and gets " << ToString(node->kernel->key());
  TransformInputs(node, expected);
  for (size_t i = 0; i < node->outputs.size(); ++i) {
    for (Value* output : node->outputs[i]) {
      if (output->is_dense() && LayoutMatters(*output)) {
        output->meta.set_layout(node->kernel->outputs()[i].layout);
      }
    }
  }
}

const phi::Kernel& KernelSelector::FindKernel(const Node& node, phi::KernelKey key) const {
  std::vector<TensorType> input_types;
  input_types.reserve(node.inputs.size());
  for (const Values& slot : node.inputs) {
    input_types.push_back(slot.empty() ? TensorType::kAny : slot[0]->meta.type());
  }
  const phi::Kernel& kernel =
      phi::KernelFactory::Instance().SelectKernel(node.proto().kernel_name, key, input_types);
  CheckKernelSignature(node.proto(), kernel);
  CheckVariableTypes(node.inputs, kernel.inputs());
  CheckVariableTypes(node.outputs, kernel.outputs());
  return kernel;
}

void KernelSelector::TransformInputs(Node* node, const phi::KernelKey& expected) {
  const Site site{node->block, node};
  bool has_casts = false;
  for (size_t i = 0; i < node->inputs.size(); ++i) {
    const phi::TensorArgDef& wanted = node->kernel->inputs()[i];
    for (Value*& input : node->inputs[i]) {
      if (!input->is_dense()) continue;
      const phi::KernelKey counted = node->op->with_kernel()->GetKernelTypeForVar(
          node->proto().inputs[i].name, input->meta, expected);
      DataType dtype = wanted.dtype;
      if (dtype == DataType::UNDEFINED && counted.dtype() != expected.dtype()) {
        dtype = expected.dtype();
      }
      if (dtype != DataType::UNDEFINED && dtype != input->meta.dtype()) {
        Graph::SetUse(node, input,
                      Transform(site, input, "cast", {{"out_dtype", dtype}}, ToString(dtype)));
        has_casts = true;
      }
      if (counted.layout() != DataLayout::ALL_LAYOUT) {
        Graph::SetUse(node, input, InLayout(site, input, wanted.layout));
      }
      if (wanted.packer) Graph::SetUse(node, input, Pack(*node, input, wanted.packer));
    }
  }
  for (Values& tensors : node->attr_tensors) {
    for (Value*& tensor : tensors) {
      Graph::SetUse(node, tensor, InLayout(site, tensor, DataLayout::NCHW));
    }
  }
  if (has_casts) InferStaticMeta(*node);
}

void KernelSelector::MakeRowMajor(Site site, Value** exported) {
  if (*exported == nullptr) return;
  Value* row_major = InLayout(site, *exported, DataLayout::NCHW);
  ++row_major->exports;
  --std::exchange(*exported, row_major)->exports;
}

Value* KernelSelector::InLayout(Site site, Value* value, DataLayout layout) {
  if (value->meta.layout() == layout || !LayoutMatters(*value)) return value;
  const std::string name = ToString(layout);
  return Transform(site, value, "transfer_layout", {{"dst_layout", name}}, name);
}

Value* KernelSelector::Transform(Site site, Value* value, const char* type,
                                 const AttributeMap& attrs, const std::string& suffix) {
  Value*& result = transformed_[{site.block, value, suffix}];
  if (result != nullptr && (result->producer != nullptr || result->is_constant())) return result;
  result = graph_->NewValue(value->name + "@" + suffix);
  Node* node =
      graph_->Insert(site.block, site.next, type, {{"X", value}}, attrs, {{"Out", result}});
  // Without the preference: a transform is asked for the key that does its job.
  KernelSelector(graph_).Select(node);
  if (value->is_constant()) Evaluate(node);
  return result;
}

Value* KernelSelector::Pack(const Node& reader, Value* value, const phi::Function& packer) {
  Value* packed = graph_->NewValue(value->name + "@packed");
  Node* node = graph_->Insert(reader.block, &reader, "pack", {{"X", value}}, {}, {{"Out", packed}});
  node->kernel = reader.kernel;
  node->function = &packer;
  for (size_t i = 0; i + 2 < packer.parameters().size(); ++i) {
    PADDLE_ENFORCE(reader.attr_tensors[i].empty(),
                   errors::Unimplemented("attribute %s of %s cannot come from a tensor",
                                         reader.proto().attrs[i].name, reader.type()));
    node->attrs.push_back(reader.attrs[i]);
  }
  packed->meta.set_layout(DataLayout::PACKED);
  if (value->is_constant()) Evaluate(node);
  return packed;
}

void KernelSelector::Fold(Node* node) {
  Select(node);
  Evaluate(node);
}

void KernelSelector::Evaluate(Node* node) {
  const phi::CPUContext dev_ctx;
  const Values outputs = node->Writes();
  for (Value* output : outputs) output->constant.set_layout(output->meta.layout());
  // A kernel writes only to its outputs.
  Step step(*node, [](const Value* value) { return &const_cast<Value*>(value)->constant; });
  step.Reshape(dev_ctx);
  if (step.has_work()) step.Run(dev_ctx);
  for (Value* output : outputs) {
    if (output->constant.numel() == 0) dev_ctx.Alloc(&output->constant);
    output->meta = output->constant;
  }
  graph_->Erase(node);
}

}  // namespace skiff::framework
