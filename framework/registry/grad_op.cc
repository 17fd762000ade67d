#include "skiff/framework/registry/grad_op.h"

#include <algorithm>
#include <deque>

#include "skiff/framework/registry/op_info.h"
#include "skiff/framework/registry/signature.h"
#include "skiff/phi/core/kernel_factory.h"
#include "skiff/phi/infermeta/common.h"

namespace skiff::framework {
namespace {

using Tensors = std::vector<phi::MetaTensor*>;

bool IsGrad(const SlotDef& slot) { return slot.name.ends_with(kGradVarSuffix); }

std::string_view ForwardName(const SlotDef& grad) {
  return std::string_view(grad.name).substr(0, grad.name.size() - kGradVarSuffix.size());
}

const SlotDef* FindSlot(std::initializer_list<const std::vector<SlotDef>*> lists,
                        std::string_view name) {
  for (const auto* slots : lists) {
    if (const int index = IndexByName(*slots, name); index >= 0) return &(*slots)[index];
  }
  return nullptr;
}

// Empty if the operator does not read that slot.
Tensors ReadBy(const OperatorCall& call, std::string_view slot) {
  const int index = IndexByName(call.proto->inputs, slot);
  return index < 0 ? Tensors() : call.inputs[index];
}

// The forward operator's call, as far as its gradient's tells of it.
class ForwardCall {
 public:
  explicit ForwardCall(const OperatorCall& grad)
      : grad_(grad), info_(*grad.proto->forward), call_{&info_.proto, {}, grad.attrs, {}} {
    PADDLE_ENFORCE_EQ(grad.attrs.size(), info_.proto.attrs.size(),
                      errors::NotFound("operator %s at %s differs from %s in its attributes, and "
                                       "so needs an InferMeta",
                                       grad.proto->type, grad.proto->source, info_.proto.type));
    for (const SlotDef& slot : info_.proto.inputs) call_.inputs.push_back(InputOrStandIn(slot));
    for (const SlotDef& slot : info_.proto.outputs) {
      const size_t count =
          std::max({ReadBy(grad, slot.name).size(), ReadBy(grad, GradVarName(slot.name)).size(),
                    static_cast<size_t>(slot.dispensable ? 0 : 1)});
      Tensors& outputs = call_.outputs.emplace_back();
      while (outputs.size() < count) outputs.push_back(&results_.emplace_back());
    }
  }

  void InferShape(bool is_runtime) {
    if (info_.infer_var_type) {
      InferVarTypeContext context(&call_);
      (*info_.infer_var_type)(&context);
    }
    phi::MetaConfig config{is_runtime};
    std::vector<void*> arguments;
    call_.Encode(&config, &arguments);
    InferShapeContext context(&call_, config, arguments.data());
    const phi::Function* infer_meta = CheckedInferMeta(info_);
    infer_meta == &info_.infer_shape_functor ? context.CallInferMeta(*infer_meta)
                                             : info_.with_kernel()->InferShape(&context);
    if (is_runtime && !info_.proto.has_data_dependent_shape) CheckSizesAreKnown();
  }

  void CheckSavedOutputsAndGradients() const {
    for (size_t i = 0; i < call_.outputs.size(); ++i) {
      const std::string& name = info_.proto.outputs[i].name;
      CheckLike(name, call_.outputs[i]);
      CheckLike(GradVarName(name), call_.outputs[i]);
    }
  }

  const Tensors& Inputs(std::string_view slot) const {
    return call_.inputs[info_.proto.InputIndex(slot)];
  }

 private:
  Tensors InputOrStandIn(const SlotDef& slot) const {
    const auto stand_in = grad_.proto->stand_ins.find(slot.name);
    const bool has_stand_in = stand_in != grad_.proto->stand_ins.end();
    Tensors tensors = ReadBy(grad_, has_stand_in ? stand_in->second : slot.name);
    PADDLE_ENFORCE(!tensors.empty() || slot.dispensable,
                   errors::NotFound("operator %s at %s does not read %s, and so needs a StandIn "
                                    "for it or an InferMeta",
                                    grad_.proto->type, grad_.proto->source, slot.name));
    return tensors;
  }

  // A size of -1 would match that of any gradient.
  void CheckSizesAreKnown() const {
    for (size_t i = 0; i < call_.outputs.size(); ++i) {
      for (const phi::MetaTensor* output : call_.outputs[i]) {
        PADDLE_ENFORCE(output->dims().IsKnown(),
                       errors::InvalidArgument("%s would have the shape %s",
                                               info_.proto.outputs[i].name, output->dims()));
      }
    }
  }

  void CheckLike(const std::string& slot, const Tensors& inferred) const {
    const Tensors given = ReadBy(grad_, slot);
    PADDLE_ENFORCE(given.empty() || given.size() == inferred.size(),
                   errors::InvalidArgument("%s must have %d variables", slot, inferred.size()));
    for (size_t i = 0; i < given.size(); ++i) {
      const phi::MetaTensor& want = *inferred[i];
      // Before Paddle had 0-D tensors, a scalar was [1], even the gradient of a loss of [1, 1].
      const bool are_scalars = want.numel() == 1 && want.rank() <= 2 && given[i]->rank() <= 2 &&
                               phi::MayEqual(given[i]->numel(), 1);
      if (want.rank_known() && !are_scalars) phi::CheckDims(slot.c_str(), *given[i], want.dims());
      if (want.dtype() != phi::DataType::UNDEFINED) {
        phi::CheckDataType(slot.c_str(), *given[i], want.dtype());
      }
    }
  }

  const OperatorCall& grad_;
  const OpInfo& info_;
  OperatorCall call_;
  std::deque<phi::MetaTensor> results_;
};

}  // namespace

const OpProto& GradOpProtoMaker::forward() const { return proto_->forward->proto; }

void GradOpProtoMaker::Make() {
  for (const SlotDef& input : forward().inputs) AddForward(input.name);
  for (const SlotDef& output : forward().outputs) {
    if (!output.dispensable) AddOutputGrad(output.name);
  }
  for (const SlotDef& input : forward().inputs) AddInputGrad(input.name);
}

SlotDef& GradOpProtoMaker::AddForward(std::string_view slot) {
  const OpProto& op = forward();
  const SlotDef* source = FindSlot({&op.inputs, &op.outputs, &op.unused_outputs}, slot);
  PADDLE_ENFORCE_NOT_NULL(source, errors::NotFound("operator %s has no slot %s", op.type, slot));
  SlotDef& input = AddInput(slot, phi::Format("That of %s.", op.type));
  input.duplicable = source->duplicable;
  input.meta_only = source->meta_only;
  const bool is_input = IndexByName(op.inputs, slot) >= 0;
  input.dispensable = is_input ? source->dispensable : !source->dropped_if.empty();
  if (!source->shape_of.empty()) {
    input.AsShapeOf(source->shape_of).ReadsOnlyMeta();
    StandIn(source->shape_of, slot);
  }
  return input;
}

SlotDef& GradOpProtoMaker::AddOutputGrad(std::string_view slot) {
  SlotDef& input = AddInput(GradVarName(slot), phi::Format("Like %s.", slot));
  input.duplicable = forward().outputs[forward().OutputIndex(slot)].duplicable;
  return input;
}

SlotDef& GradOpProtoMaker::AddInputGrad(std::string_view slot) {
  SlotDef& output = AddOutput(GradVarName(slot), phi::Format("Like %s.", slot));
  output.duplicable = forward().inputs[forward().InputIndex(slot)].duplicable;
  return output;
}

void GradOpProtoMaker::StandIn(std::string_view forward_input, std::string_view slot) {
  forward().InputIndex(forward_input);
  proto_->stand_ins[std::string(forward_input)] = slot;
}

void GradOpProtoMaker::IgnoreAttrs() { ignores_attrs_ = true; }

void GradOpProtoMaker::MakeAll() {
  const OpProto& op = forward();
  AddComment(phi::Format("The gradient of %s.", op.type));
  SetKernel(op.kernel_name + "_grad");
  SetUpgrade(op.upgrade);
  attrs_.assign(op.attrs.begin(), op.attrs.end());
  attrs_.insert(attrs_.end(), op.unused_attrs.begin(), op.unused_attrs.end());
  const size_t inherited = attrs_.size();
  Make();
  if (ignores_attrs_)
    std::for_each_n(attrs_.begin(), inherited, [](AttrDef& attr) { attr.unused = true; });
  if (outputs_.size() > 1) {
    for (SlotDef& output : outputs_) output.AsDispensable();
  }
  for (const auto* slots : {&op.inputs, &op.unused_inputs, &op.outputs, &op.unused_outputs}) {
    for (const SlotDef& slot : *slots) {
      if (std::ranges::count(inputs_, slot.name, &SlotDef::name) != 0) continue;
      AddInput(slot.name, phi::Format("That of %s.", op.type)).AsDispensable().AsUnused();
    }
  }
}

void GradOperator::InferShape(InferShapeContext* ctx) const {
  const OperatorCall& call = ctx->call();
  if (const auto* own = phi::KernelFactory::Instance().FindInferMeta(call.proto->kernel_name)) {
    return ctx->CallInferMeta(*own);
  }
  ForwardCall forward(call);
  forward.InferShape(ctx->IsRuntime());
  forward.CheckSavedOutputsAndGradients();
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    const SlotDef& slot = call.proto->outputs[i];
    if (call.outputs[i].empty()) continue;
    const Tensors& inputs = forward.Inputs(ForwardName(slot));
    PADDLE_ENFORCE_EQ(call.outputs[i].size(), inputs.size(),
                      errors::InvalidArgument("%s must have %d variables, as %s has", slot.name,
                                              inputs.size(), ForwardName(slot)));
    for (size_t j = 0; j < inputs.size(); ++j) call.outputs[i][j]->share_meta(*inputs[j]);
  }
}

phi::KernelKey GradOperator::GetExpectedKernelType(const ExecutionContext& ctx) const {
  phi::KernelKey key = OperatorWithKernel::GetExpectedKernelType(ctx);
  const OperatorCall& call = ctx.call();
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (!IsGrad(call.proto->inputs[i]) || call.inputs[i].empty()) continue;
    key.set_dtype(call.inputs[i][0]->dtype());
    break;
  }
  return key;
}

void DefaultGradOpMaker::Apply(GradOpPtr<OpDesc> grad_op) const {
  const OpProto& proto = OpInfoMap::Instance().Get(ForwardOpType() + "_grad").proto;
  const OpProto& forward = OpInfoMap::Instance().Get(ForwardOpType()).proto;
  grad_op->SetType(proto.type);
  for (const SlotDef& slot : proto.inputs) {
    const bool is_output = IndexByName(forward.outputs, slot.name) >= 0;
    grad_op->SetInput(slot.name, IsGrad(slot)             ? OutputGrad(ForwardName(slot))
                                 : !slot.shape_of.empty() ? Input(slot.shape_of)
                                 : is_output              ? Output(slot.name)
                                                          : Input(slot.name));
  }
  for (const SlotDef& slot : proto.outputs) {
    grad_op->SetOutput(slot.name, InputGrad(ForwardName(slot)));
  }
  grad_op->SetAttrMap(Attrs());
  for (const AttrDef& attr : proto.attrs) {
    for (const AttrDef::TensorSource& source : attr.tensor_sources) {
      if (!Input(source.slot).empty()) grad_op->SetInput(source.slot, Input(source.slot));
    }
  }
}

}  // namespace skiff::framework
