#include "skiff/framework/registry/signature.h"

#include "skiff/phi/core/kernel_factory.h"

namespace skiff::framework {
namespace {

using phi::Parameter;
using Role = Parameter::Role;

struct Expected {
  std::string_view name;
  Parameter parameter;
};
using Signature = std::vector<Expected>;

void AppendSlots(const std::vector<SlotDef>& slots, Role role, Signature* signature) {
  for (const SlotDef& slot : slots) {
    const bool optional = role == Role::kInput && slot.dispensable && !slot.duplicable;
    signature->push_back({slot.name, {role, phi::TensorType::kAny, slot.duplicable, optional}});
  }
}

void AppendAttributes(std::span<const AttrDef> attrs, Signature* signature) {
  for (const AttrDef& attr : attrs) {
    signature->push_back(
        {attr.name,
         {.role = Role::kAttribute, .attribute = attr.type, .exact_type = attr.enum_type}});
  }
}

Signature Declared(const OpProto& proto) {
  Signature signature;
  AppendSlots(proto.inputs, Role::kInput, &signature);
  AppendAttributes(proto.attrs, &signature);
  AppendSlots(proto.outputs, Role::kOutput, &signature);
  return signature;
}

bool Accepts(const Parameter& taken, const Parameter& given) {
  // One function may serve an operator whose slot is required and a version in which it is not.
  return taken.role == given.role && taken.list == given.list &&
         (taken.optional || !given.optional) && taken.attribute == given.attribute &&
         (taken.exact_type == nullptr || *taken.exact_type == *given.exact_type);
}

void Compare(const OpProto& proto, const Signature& given, const char* kind,
             std::span<const Parameter> taken, const char* source) {
  for (size_t i = 0; i < std::max(given.size(), taken.size()); ++i) {
    if (i < given.size() && i < taken.size() && Accepts(taken[i], given[i].parameter)) continue;
    PADDLE_THROW(errors::InvalidArgument(
        "argument %d of operator %s at %s is %s, but its %s at %s takes %s there", i, proto.type,
        proto.source,
        i < given.size() ? phi::Format("%s, %s", given[i].name, given[i].parameter) : "nothing",
        kind, source, i < taken.size() ? ToString(taken[i]) : "nothing"));
  }
}

void CheckPacker(const OpProto& proto, const SlotDef& input, const phi::Function& packer,
                 const char* source) {
  const size_t others = input.duplicable ? 3 : 2;
  const size_t attributes = std::max(packer.parameters().size(), others) - others;
  Signature given = {{input.name, {Role::kInput}}};
  AppendAttributes(std::span(proto.attrs).first(std::min(attributes, proto.attrs.size())), &given);
  if (input.duplicable) {
    given.push_back({"its position", {.role = Role::kAttribute, .attribute = AttrType::kInt}});
  }
  given.push_back({"the packed tensor", {Role::kOutput}});
  Compare(proto, given, "packer", packer.parameters(), source);
}

}  // namespace

const phi::Function* CheckedInferMeta(const OpInfo& op) {
  const phi::Function* function =
      op.infer_shape_functor ? &op.infer_shape_functor
                             : phi::KernelFactory::Instance().FindInferMeta(op.proto.kernel_name);
  if (function != nullptr) CheckInferMetaSignature(op.proto, *function);
  return function;
}

void CheckInferMetaSignature(const OpProto& proto, const phi::Function& infer_meta) {
  std::span<const Parameter> taken = infer_meta.parameters();
  if (!taken.empty() && taken.back().role == Role::kConfig) taken = taken.first(taken.size() - 1);
  const Signature given = Declared(proto);
  Compare(proto, given, "InferMeta", taken, infer_meta.source());
  for (size_t i = 0; i < taken.size(); ++i) {
    PADDLE_ENFORCE_EQ(
        taken[i].tensor, phi::TensorType::kAny,
        errors::InvalidArgument("the InferMeta of %s at %s takes %s as a %s, not a MetaTensor",
                                proto.type, infer_meta.source(), given[i].name, taken[i].tensor));
  }
}

void CheckKernelSignature(const OpProto& proto, const phi::Kernel& kernel) {
  const char* source = kernel.function().source();
  Signature given = Declared(proto);
  if (const phi::Function& planner = kernel.planner()) {
    Compare(proto, given, "planner", planner.parameters(), source);
    const auto attributes = given.begin() + std::ssize(proto.inputs);
    given.insert(
        given.erase(attributes, attributes + std::ssize(proto.attrs)),
        {"the planner's result", {.role = Role::kPlan, .exact_type = planner.result_type()}});
  }
  Compare(proto, given, "kernel", kernel.function().parameters(), source);
  for (size_t i = 0; i < proto.inputs.size(); ++i) {
    if (const phi::Function& packer = kernel.inputs()[i].packer) {
      CheckPacker(proto, proto.inputs[i], packer, source);
    }
  }
}

}  // namespace skiff::framework
