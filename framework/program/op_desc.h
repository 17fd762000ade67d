#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "skiff/framework/program/attribute.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// For each slot, the names of its variables.
using VariableNameMap = std::map<std::string, std::vector<std::string>, std::less<>>;

// One operator of a program, as a file states it: nothing is checked or filled in.
class OpDesc {
 public:
  OpDesc() = default;
  OpDesc(std::string type, VariableNameMap inputs, VariableNameMap outputs,
         AttributeMap attrs = {});

  const std::string& Type() const { return type_; }
  void SetType(std::string type) { type_ = std::move(type); }

  const VariableNameMap& Inputs() const { return inputs_; }
  const VariableNameMap& Outputs() const { return outputs_; }
  // Empty for a slot that is absent.
  const std::vector<std::string>& Input(std::string_view slot) const;
  const std::vector<std::string>& Output(std::string_view slot) const;
  void SetInput(const std::string& slot, std::vector<std::string> names);
  void SetOutput(const std::string& slot, std::vector<std::string> names);
  void RemoveInput(const std::string& slot);
  void RemoveOutput(const std::string& slot);

  const AttributeMap& Attrs() const { return attrs_; }
  bool HasAttr(std::string_view name) const { return attrs_.contains(name); }
  // Throws NotFound.
  const Attribute& GetAttr(std::string_view name) const;
  void SetAttr(const std::string& name, Attribute value);
  void SetAttrMap(AttributeMap attrs) { attrs_ = std::move(attrs); }
  void RemoveAttr(const std::string& name);

 private:
  std::string type_;
  VariableNameMap inputs_;
  VariableNameMap outputs_;
  AttributeMap attrs_;
};

}  // namespace skiff::framework
#pragma GCC visibility pop
