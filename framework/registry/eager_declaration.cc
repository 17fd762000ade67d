// Hands each operator's maker and hooks down to phi's eager calls, so that those accept, refuse and
// choose as a program does.

#include <algorithm>

#include "skiff/framework/registry/op_info.h"
#include "skiff/framework/registry/signature.h"
#include "skiff/phi/api/declaration.h"
#include "skiff/phi/core/kernel_factory.h"
#include "skiff/phi/core/registration_queue.h"

namespace skiff::framework {
namespace {

using phi::api::Arguments;

template <typename... Elements>
Attribute ReadOneOf(AttrType type, const void* value) {
  Attribute attribute;
  const auto read = [&]<typename T>(const T* typed) {
    if (type == phi::kAttrTypeOf<T>) attribute = *typed;
  };
  (read(static_cast<const Elements*>(value)), ...);
  (read(static_cast<const std::vector<Elements>*>(value)), ...);
  return attribute;
}

// The reverse of Attribute::data.
Attribute ReadAttribute(AttrType type, const void* value) {
  enum class AnyEnum : int {};
  if (type == AttrType::kEnum) return AnyEnum{*static_cast<const int*>(value)};
  if (type == AttrType::kDataType) return phi::DataType{*static_cast<const int*>(value)};
  return ReadOneOf<bool, int, int64_t, float, double, phi::Scalar, std::string>(type, value);
}

void CheckAttribute(const AttrDef& def, const Attribute& value) {
  // A program gets the default unchecked, and gives an enum by a name.
  if (!def.default_value.empty() && def.Print(value) == def.Print(def.default_value)) return;
  def.Decode(value);
  if (def.type != AttrType::kEnum) return;
  const int number = *static_cast<const int*>(value.data());
  PADDLE_ENFORCE(
      std::ranges::any_of(def.enumerators, [&](const auto& each) { return each.second == number; }),
      errors::InvalidArgument("attribute %s: %d is none of its values", def.name, number));
}

class OperatorDeclaration : public phi::api::Declaration {
 public:
  explicit OperatorDeclaration(const OpInfo& info)
      : info_(info), proto_(info.proto), op_(*info.with_kernel()) {}

  std::string Type() const override { return proto_.type; }

  std::string NameOf(size_t argument) const override {
    if (argument < proto_.inputs.size()) return proto_.inputs[argument].name;
    argument -= proto_.inputs.size();
    if (argument < proto_.attrs.size()) return proto_.attrs[argument].name;
    argument -= proto_.attrs.size();
    return argument < proto_.outputs.size() ? proto_.outputs[argument].name : "";
  }

  int Enumerator(size_t attribute, const std::string& name) const override {
    return *static_cast<const int*>(proto_.attrs[attribute].Decode(name).data());
  }

  void Admit(const std::vector<bool>& wanted, Arguments* arguments) const override {
    const OperatorCall call = Bind(*arguments);
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      PADDLE_ENFORCE(!call.inputs[i].empty() || proto_.inputs[i].dispensable,
                     errors::NotFound("input %s is missing", proto_.inputs[i].name));
    }
    for (size_t i = 0; i < call.attrs.size(); ++i) CheckAttribute(proto_.attrs[i], call.attrs[i]);
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      const SlotDef& slot = proto_.outputs[i];
      PADDLE_ENFORCE(!call.outputs[i].empty() || slot.dispensable,
                     errors::NotFound("output %s is missing", slot.name));
      // If the kernel does not see the flag, to want the output is to say that it is off.
      const int flag = IndexByName(proto_.attrs, slot.dropped_if);
      const bool dropped = flag >= 0 && call.attrs[flag].As<bool>();
      if (dropped || (slot.dispensable && !wanted[i])) arguments->outputs[i].clear();
    }
  }

  void InferShape(const Arguments& arguments) const override {
    OperatorCall call = Bind(arguments);
    if (info_.infer_var_type) InferDataTypes(call);
    phi::MetaConfig config;
    std::vector<void*> encoded;
    call.Encode(&config, &encoded);
    InferShapeContext context(&call, config, encoded.data());
    info_.infer_shape_functor ? context.CallInferMeta(info_.infer_shape_functor)
                              : op_.InferShape(&context);
  }

  bool HasDataDependentShape(bool /*sizes_are_unknown*/) const override {
    return proto_.has_data_dependent_shape;
  }

  phi::DataType KeyDataType(const Arguments& arguments, phi::Place place,
                            phi::DataType usual) const override {
    if (typeid(op_) == typeid(OperatorWithKernel)) return usual;
    OperatorCall call = Bind(arguments);
    return op_.GetExpectedKernelType({&call, place}).dtype();
  }

  bool CastsToKey(size_t input, const phi::MetaTensor& tensor, phi::KernelKey key) const override {
    return op_.GetKernelTypeForVar(proto_.inputs[input].name, tensor, key).dtype() != key.dtype();
  }

 private:
  OperatorCall Bind(const Arguments& arguments) const {
    OperatorCall call{&proto_, arguments.inputs, {}, arguments.outputs};
    for (size_t i = 0; i < proto_.attrs.size(); ++i) {
      call.attrs.push_back(ReadAttribute(proto_.attrs[i].type, arguments.attributes[i]));
    }
    return call;
  }

  // On stand-ins, since the hook also sets variable types, which here the kernel has decided.
  void InferDataTypes(OperatorCall call) const {
    std::map<phi::MetaTensor*, phi::MetaTensor> stand_ins;
    for (auto& slot : call.outputs) {
      for (phi::MetaTensor*& output : slot) output = &stand_ins[output];
    }
    InferVarTypeContext context(&call);
    (*info_.infer_var_type)(&context);
    for (const auto& [output, stand_in] : stand_ins) output->set_dtype(stand_in.dtype());
  }

  const OpInfo& info_;
  const OpProto& proto_;
  const OperatorWithKernel& op_;
};

phi::api::Declarations DeclarationsOf(const std::string& name) {
  const phi::RegistryLock lock;
  const OpInfoMap& operators = OpInfoMap::Instance();
  const std::vector<const phi::Kernel*> kernels = phi::KernelFactory::Instance().Kernels(name);
  phi::api::Declarations declarations;
  if (kernels.empty()) {
    PADDLE_ENFORCE(!operators.Has(name) || operators.Get(name).proto.kernel_name == name,
                   errors::NotFound("there is no kernel %s; the operator of that name uses %s",
                                    name, operators.Get(name).proto.kernel_name));
    return declarations;
  }
  for (const auto& [type, info] : operators.map()) {
    if (info.proto.kernel_name != name || info.with_kernel() == nullptr) continue;
    CheckKernelSignature(info.proto, *kernels.front());
    CheckedInferMeta(info);
    declarations.push_back(std::make_unique<OperatorDeclaration>(info));
  }
  return declarations;
}

[[maybe_unused]] const bool kInstalled = (phi::api::SetDeclarationSource(DeclarationsOf), true);

}  // namespace
}  // namespace skiff::framework
