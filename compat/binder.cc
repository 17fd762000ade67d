#include "skiff/compat/binder.h"

namespace skiff::compat {
namespace {

namespace errors = phi::errors;
using framework::AttrDef;
using framework::OpProto;
using framework::SlotDef;
using phi::AttrType;
using Role = phi::Parameter::Role;

std::string_view Spell(AttrType type) {
  for (const auto& [each, spelling] : kAttributeTypes) {
    if (each == type) return spelling;
  }
  return "unknown to custom operators";
}

std::string DescribeInput(bool list, bool optional) {
  if (list) return optional ? "an optional list of inputs" : "a list of inputs";
  return optional ? "an optional input" : "an input";
}

class Binder {
 public:
  Binder(const OpProto& proto, const char* kind, const detail::Callback& callback)
      : proto_(proto),
        bound_{phi::Format("the %s at %s:%d", kind, callback.file, callback.line), callback} {
    for (const detail::Parameter& parameter : callback.parameters) {
      bound_.arguments.push_back(Bind(parameter));
    }
  }

  const BoundCallback& bound() const { return bound_; }

  // A kernel must take everything, and give every output in one way or another.
  void CheckIsComplete(const std::vector<CustomOperator::Origin>& origins) const {
    if (inputs_ < proto_.inputs.size()) ThrowMissing("input", proto_.inputs[inputs_].name);
    if (attrs_ < proto_.attrs.size()) ThrowMissing("attribute", proto_.attrs[attrs_].name);
    for (size_t i = outputs_; i < origins.size() && !bound_.callback.returns; ++i) {
      PADDLE_ENFORCE_NE(origins[i].in_place, CustomOperator::kNone,
                        errors::InvalidArgument("%s returns void, but the output %s is neither in "
                                                "SetInplaceMap nor among its parameters",
                                                bound_.description, proto_.outputs[i].name));
    }
  }

 private:
  BoundCallback::Argument Bind(const detail::Parameter& parameter) {
    if (parameter.output) return BindOutput();
    const bool is_attribute = parameter.attribute != AttrType::kNone;
    if (parameter.input && (!is_attribute || inputs_ < proto_.inputs.size())) {
      return BindInput(parameter);
    }
    const std::string taken = phi::Format("an attribute of type %s", Spell(parameter.attribute));
    if (attrs_ == proto_.attrs.size()) ThrowSurplus(taken);
    const AttrDef& attr = proto_.attrs[attrs_];
    if (attr.type != parameter.attribute) {
      ThrowMismatch(taken, phi::Format("%s, of type %s", attr.name, Spell(attr.type)));
    }
    return {Role::kAttribute, attrs_++};
  }

  BoundCallback::Argument BindInput(const detail::Parameter& parameter) {
    const std::string taken = DescribeInput(parameter.list, parameter.optional);
    if (inputs_ == proto_.inputs.size()) ThrowSurplus(taken);
    const SlotDef& slot = proto_.inputs[inputs_];
    const bool takes_absence = parameter.optional || parameter.list;
    if (slot.duplicable != parameter.list || (slot.dispensable && !takes_absence)) {
      ThrowMismatch(taken, slot.name + ", " + DescribeInput(slot.duplicable, slot.dispensable));
    }
    return {Role::kInput, inputs_++};
  }

  BoundCallback::Argument BindOutput() {
    if (outputs_ == proto_.outputs.size() || bound_.callback.returns) ThrowSurplus("an output");
    const SlotDef& slot = proto_.outputs[outputs_];
    if (slot.duplicable) ThrowMismatch("an output", slot.name + ", a list of outputs");
    return {Role::kOutput, outputs_++};
  }

  [[noreturn]] void ThrowMismatch(const std::string& taken, const std::string& declared) const {
    PADDLE_THROW(errors::InvalidArgument("argument %d of %s is %s, but the declaration has %s",
                                         bound_.arguments.size(), bound_.description, taken,
                                         declared));
  }

  // What stands there instead is most likely the one that was meant.
  [[noreturn]] void ThrowSurplus(const std::string& taken) const {
    if (inputs_ < proto_.inputs.size()) {
      ThrowMismatch(taken, "the input " + proto_.inputs[inputs_].name);
    }
    if (attrs_ < proto_.attrs.size()) {
      ThrowMismatch(taken, "the attribute " + proto_.attrs[attrs_].name);
    }
    ThrowMismatch(taken, "nothing there");
  }

  [[noreturn]] void ThrowMissing(const char* kind, const std::string& name) const {
    PADDLE_THROW(errors::InvalidArgument("the %s %s is declared, but %s does not take it", kind,
                                         name, bound_.description));
  }

  const OpProto& proto_;
  BoundCallback bound_;
  size_t inputs_ = 0;
  size_t attrs_ = 0;
  size_t outputs_ = 0;
};

}  // namespace

BoundCallback BindKernel(const CustomOperator& op, const detail::Callback& callback) {
  const Binder binder(op.proto, "kernel", callback);
  binder.CheckIsComplete(op.origins);
  return binder.bound();
}

BoundCallback BindInference(const OpProto& proto, const char* kind,
                            const detail::Callback& callback) {
  return Binder(proto, kind, callback).bound();
}

}  // namespace skiff::compat
