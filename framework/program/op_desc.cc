#include "skiff/framework/program/op_desc.h"

namespace skiff::framework {
namespace {

const std::vector<std::string>& Names(const VariableNameMap& slots, std::string_view slot) {
  static const std::vector<std::string> none;
  const auto found = slots.find(slot);
  return found == slots.end() ? none : found->second;
}

}  // namespace

OpDesc::OpDesc(std::string type, VariableNameMap inputs, VariableNameMap outputs,
               AttributeMap attrs)
    : type_(std::move(type)),
      inputs_(std::move(inputs)),
      outputs_(std::move(outputs)),
      attrs_(std::move(attrs)) {}

const std::vector<std::string>& OpDesc::Input(std::string_view slot) const {
  return Names(inputs_, slot);
}

const std::vector<std::string>& OpDesc::Output(std::string_view slot) const {
  return Names(outputs_, slot);
}

void OpDesc::SetInput(const std::string& slot, std::vector<std::string> names) {
  inputs_[slot] = std::move(names);
}

void OpDesc::SetOutput(const std::string& slot, std::vector<std::string> names) {
  outputs_[slot] = std::move(names);
}

void OpDesc::RemoveInput(const std::string& slot) { inputs_.erase(slot); }

void OpDesc::RemoveOutput(const std::string& slot) { outputs_.erase(slot); }

const Attribute& OpDesc::GetAttr(std::string_view name) const {
  const auto found = attrs_.find(name);
  PADDLE_ENFORCE(found != attrs_.end(),
                 errors::NotFound("operator %s has no attribute %s", type_, name));
  return found->second;
}

void OpDesc::SetAttr(const std::string& name, Attribute value) { attrs_[name] = std::move(value); }

void OpDesc::RemoveAttr(const std::string& name) { attrs_.erase(name); }

}  // namespace skiff::framework
