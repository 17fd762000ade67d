// Records a declaration, and hands it to the two registries.

#include "skiff/compat/paddle/op_builder.h"

#include "skiff/compat/declaration.h"
#include "skiff/framework/registry/op_info.h"
#include "skiff/framework/registry/op_registry.h"
#include "skiff/phi/core/kernel_factory.h"
#include "skiff/phi/core/kernel_registry.h"

namespace skiff::compat {
namespace {

using Parameters = std::vector<phi::Parameter>;

Parameters ParametersOf(const framework::OpProto& proto, phi::TensorType tensors) {
  using Role = phi::Parameter::Role;
  Parameters parameters;
  for (const framework::SlotDef& slot : proto.inputs) {
    parameters.push_back(
        {Role::kInput, tensors, slot.duplicable, slot.dispensable && !slot.duplicable});
  }
  for (const framework::AttrDef& attr : proto.attrs) {
    parameters.push_back({.role = Role::kAttribute, .attribute = attr.type});
  }
  for (const framework::SlotDef& slot : proto.outputs) {
    parameters.push_back({Role::kOutput, tensors, slot.duplicable});
  }
  return parameters;
}

std::vector<std::string> Copied(OpBuilder::Names names) { return {names.begin(), names.end()}; }

template <typename Action>
void Explained(const Declaration& declaration, const Action& action) {
  try {
    action();
  } catch (phi::EnforceNotMet& error) {
    error.AddContext(phi::Format("in operator %s at %s", declaration.type, declaration.source));
    throw;
  }
}

}  // namespace

// With all that the registries point to.
struct OpBuilder::State : Declaration {
  CustomOperator op = {};
  Parameters kernel_parameters = {};
  Parameters meta_parameters = {};
};

std::string Grad(std::string_view slot) { return framework::GradVarName(slot); }
std::string Vec(std::string_view slot) { return std::string(slot).append(kVectorMark); }
std::string Optional(std::string_view slot) { return std::string(slot).append(kOptionalMark); }

OpBuilder::OpBuilder(const char* name, int order, const char* file, int line,
                     Registration registration)
    : state_(new State{{name, "", phi::Format("%s:%d", file, line)}}) {
  for (int i = 0; i < order; ++i) {
    state_->forward_type = std::exchange(state_->type, state_->type + "_grad");
  }
  const framework::OpRegistry queued_operator(registration.add_operator, registration.version);
  const phi::detail::KernelRegistrar queued_kernel(registration.add_kernel, registration.version);
}

OpBuilder& OpBuilder::Inputs(Names slots) { return Inputs(Copied(slots)); }
OpBuilder& OpBuilder::Outputs(Names slots) { return Outputs(Copied(slots)); }
OpBuilder& OpBuilder::Attrs(Names attributes) { return Attrs(Copied(attributes)); }

OpBuilder& OpBuilder::Inputs(const std::vector<std::string>& slots) {
  state_->inputs = slots;
  return *this;
}

OpBuilder& OpBuilder::Outputs(const std::vector<std::string>& slots) {
  state_->outputs = slots;
  return *this;
}

OpBuilder& OpBuilder::Attrs(const std::vector<std::string>& attributes) {
  state_->attributes = attributes;
  return *this;
}

OpBuilder& OpBuilder::SetInplaceMap(
    std::initializer_list<std::pair<std::string_view, std::string_view>> pairs) {
  for (const auto& [input, output] : pairs) state_->in_place.emplace_back(input, output);
  return *this;
}

OpBuilder& OpBuilder::SetKernelFn(const detail::CallbackOn<Tensor>& kernel) {
  state_->kernel = kernel;
  return *this;
}

OpBuilder& OpBuilder::SetInferShapeFn(const detail::CallbackOn<detail::Shape>& infer_shape) {
  state_->infer_shape = infer_shape;
  return *this;
}

OpBuilder& OpBuilder::SetInferDtypeFn(const detail::CallbackOn<DataType>& infer_dtype) {
  state_->infer_dtype = infer_dtype;
  return *this;
}

void OpBuilder::AddTo(framework::OpInfoMap* map) const {
  Explained(*state_, [&] {
    framework::OpInfo info;
    info.proto = ReadDeclaration(*state_).proto;
    info.op = std::make_unique<framework::OperatorWithKernel>();
    if (const std::string& forward = state_->forward_type; !forward.empty()) {
      PADDLE_ENFORCE(map->Has(forward),
                     phi::errors::NotFound("a gradient must follow its operator, %s, in the same "
                                           "library",
                                           forward));
      info.proto.forward = &map->Get(forward);
      CheckGradient(info.proto, info.proto.forward->proto);
    }
    map->Insert(std::move(info));
  });
}

void OpBuilder::AddTo(phi::KernelFactory* factory) const {
  Explained(*state_, [&] {
    CustomOperator& op = state_->op = ReadDeclaration(*state_);
    state_->kernel_parameters = ParametersOf(op.proto, phi::TensorType::kDense);
    state_->meta_parameters = ParametersOf(op.proto, phi::TensorType::kAny);
    state_->meta_parameters.push_back({phi::Parameter::Role::kConfig});
    factory->Add(
        {op.proto.type,
         {phi::DataType::ALL_DTYPE, phi::CPUPlace()},
         {&op, RunCustomKernel, state_->kernel_parameters, &typeid(void), op.proto.source}});
    factory->AddInferMeta(
        op.proto.type, {&op, InferCustomMeta, state_->meta_parameters, nullptr, op.proto.source});
  });
}

}  // namespace skiff::compat
