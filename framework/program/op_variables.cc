#include "skiff/framework/program/op_variables.h"

#include <algorithm>

namespace skiff::framework {
namespace {

using Names = std::vector<std::string>;

Names Renamed(const Renaming& rename, Names names) {
  std::ranges::transform(names, names.begin(), rename);
  return names;
}

}  // namespace

Names InputNames(const OpDesc& op) {
  Names names;
  OpDesc copy = op;
  RenameInputs([&](const std::string& name) { return names.emplace_back(name); }, &copy);
  return names;
}

Names OutputNames(const OpDesc& op) {
  Names all;
  for (const auto& [slot, names] : op.Outputs()) all.insert(all.end(), names.begin(), names.end());
  return all;
}

void RenameInputs(const Renaming& rename, OpDesc* op) {
  for (const auto& [slot, names] : op->Inputs()) op->SetInput(slot, Renamed(rename, names));
  for (const auto& [name, value] : op->Attrs()) {
    if (value.type() == AttrType::kVar) {
      op->SetAttr(name, VarRef{rename(value.Get<VarRef>().name)});
    } else if (value.type() == AttrType::kVars) {
      auto elements = value.Get<std::vector<VarRef>>();
      for (VarRef& element : elements) element.name = rename(element.name);
      op->SetAttr(name, std::move(elements));
    }
  }
}

void RenameOutputs(const Renaming& rename, OpDesc* op) {
  for (const auto& [slot, names] : op->Outputs()) op->SetOutput(slot, Renamed(rename, names));
}

const VarDesc& Declaration(const ProgramDesc& program, const std::string& name) {
  const VarDesc* var = program.Block(0).FindVar(name);
  PADDLE_ENFORCE_NOT_NULL(var, errors::NotFound("the program has no variable %s", name));
  return *var;
}

VarDesc* DeclareLike(const VarDesc& like, const std::string& name, BlockDesc* block) {
  VarDesc* var = block->Var(name);
  var->SetType(like.GetType());
  var->SetDataType(like.GetDataType());
  var->SetShape(like.GetShape());
  var->SetLoDLevel(like.GetLoDLevel());
  return var;
}

}  // namespace skiff::framework
