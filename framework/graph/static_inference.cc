#include "skiff/framework/graph/static_inference.h"

#include <algorithm>

#include "skiff/framework/registry/signature.h"
#include "skiff/phi/common/caught_error.h"
#include "skiff/phi/core/budget.h"

namespace skiff::framework {
namespace {

using phi::DataType;
using phi::Scalar;

// No real attribute comes near this, and each element costs far more than it does in a tensor.
constexpr int64_t kMostAttributeElements = 1 << 20;

// A list may name one tensor any number of times, so the limit is on them all.
void CheckRoomFor(int64_t count, const std::vector<Scalar>& elements) {
  PADDLE_ENFORCE_LE(count, kMostAttributeElements - std::ssize(elements),
                    errors::InvalidArgument("an attribute cannot take more than %d elements from "
                                            "tensors",
                                            kMostAttributeElements));
}

bool IsCertain(const Value* value) {
  return value->meta.rank_known() && value->meta.dtype() != DataType::UNDEFINED;
}

// Whether InferMeta can tell the outputs' ranks from what StandIn gives it.
bool IsCertain(const AttrDef& def, const Values& tensors) {
  return std::ranges::all_of(tensors, [&](const Value* tensor) {
    return tensor->is_constant() ||
           (def.is_shape && IsCertain(tensor) && tensor->meta.numel() >= 0);
  });
}

// The attribute with a 1 for each element that is still unknown, which any checker accepts. In a
// shape, those then become -1.
Attribute StandIn(const AttrDef& def, const Values& tensors) {
  std::vector<Scalar> elements;
  std::vector<size_t> unknown;
  for (const Value* tensor : tensors) {
    if (tensor->is_constant()) {
      AppendElements(tensor->constant, &elements);
      continue;
    }
    const Scalar one =
        phi::VisitDataType(tensor->meta.dtype(), []<typename T>() { return Scalar(T(1)); });
    const int64_t count = tensor->meta.numel() < 0 ? 1 : tensor->meta.numel();
    CheckRoomFor(count, elements);
    for (int64_t i = 0; i < count; ++i) {
      unknown.push_back(elements.size());
      elements.push_back(one);
    }
  }
  Attribute checked = def.Decode(elements);
  if (!def.is_shape) return checked;
  for (size_t position : unknown) elements[position] = phi::kUnknownDim;
  return Attribute(elements).ConvertTo(def.type);
}

void RunHooks(const Node& node, const phi::Function* infer_meta, OperatorCall* call) {
  for (size_t i = 0; i < node.attr_tensors.size(); ++i) {
    if (node.attr_tensors[i].empty()) continue;
    call->attrs[i] = StandIn(node.proto().attrs[i], node.attr_tensors[i]);
  }
  if (node.op->infer_var_type) {
    InferVarTypeContext context(call);
    (*node.op->infer_var_type)(&context);
  }
  phi::MetaConfig config{.is_runtime = false};
  std::vector<void*> arguments;
  call->Encode(&config, &arguments);
  InferShapeContext context(call, config, arguments.data());
  if (infer_meta == &node.op->infer_shape_functor) return context.CallInferMeta(*infer_meta);
  node.op->with_kernel()->InferShape(&context);
}

// The rank stays as a guess, which lets the next InferMeta run and so tell its dtype.
void KeepOnlyWhatIsSure(const SlotDef& slot, bool failed, Value* output) {
  phi::MetaTensor& meta = output->meta;
  const bool has_guess = !failed && (meta.rank_known() || meta.rank() > 0);
  const int rank = slot.rank >= 0 ? slot.rank : (has_guess ? meta : output->declared).rank();
  meta.set_dims(phi::DDim::Filled(rank, phi::kUnknownDim));
  meta.set_rank_known(slot.rank >= 0);
  if (meta.dtype() == DataType::UNDEFINED) meta.set_dtype(output->declared.dtype());
}

}  // namespace

void AppendElements(const phi::DenseTensor& tensor, std::vector<Scalar>* elements) {
  CheckRoomFor(tensor.numel(), *elements);
  for (int64_t i = 0; i < tensor.numel(); ++i) elements->push_back(phi::GetElement(tensor, i));
}

void InferStaticMeta(const Node& node) {
  phi::CheckInterruption();  // Each stage of Prepare comes here for each node.
  const phi::Function* infer_meta = CheckedInferMeta(*node.op);
  // Those that use a value rely on its type. All that read or write an array share its one value.
  std::vector<std::pair<const Value*, phi::TensorType>> settled;
  for (Value* output : node.Writes()) {
    if (output->is_dense()) output->meta = phi::MetaTensor();
    const phi::TensorType type = output->meta.type();
    if (output->is_used() || type == phi::TensorType::kTensorArray)
      settled.emplace_back(output, type);
  }
  bool certain = true;
  DataType first_dtype = DataType::UNDEFINED;
  for (const Values& slot : node.inputs) {
    for (const Value* input : slot) {
      certain = certain && IsCertain(input);
      if (first_dtype == DataType::UNDEFINED) first_dtype = input->meta.dtype();
    }
  }
  for (size_t i = 0; i < node.proto().attrs.size(); ++i) {
    certain = certain && IsCertain(node.proto().attrs[i], node.attr_tensors[i]);
  }

  OperatorCall call = node.BindMeta();
  bool failed = false;
  try {
    RunHooks(node, infer_meta, &call);
  } catch (...) {
    if (certain) PADDLE_THROW(phi::CaughtError(node.Describe(call)));
    failed = true;
  }
  for (const auto& [output, type] : settled) {
    PADDLE_ENFORCE_EQ(
        output->meta.type(), type,
        errors::InvalidArgument("the %s %s cannot become a %s\n  %s", type, output->name,
                                output->meta.type(), node.Describe(call)));
  }

  for (size_t i = 0; i < node.outputs.size(); ++i) {
    for (Value* output : node.outputs[i]) {
      if (output->is_dense() && !(certain && output->meta.rank_known())) {
        KeepOnlyWhatIsSure(node.proto().outputs[i], failed, output);
      }
      if (output->meta.dtype() == DataType::UNDEFINED) output->meta.set_dtype(first_dtype);
    }
  }
}

}  // namespace skiff::framework
