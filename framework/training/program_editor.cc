#include "skiff/framework/training/program_editor.h"

namespace skiff::framework {

VarDesc* ProgramEditor::NewVar(const std::string& stem, phi::DataType dtype,
                               const phi::DDim& dims) {
  BlockDesc* block = program_->MutableBlock(0);
  std::string name = stem;
  for (int number = 1; block->FindVar(name) != nullptr; ++number) {
    name = phi::Format("%s_%d", stem, number);
  }
  VarDesc* var = block->Var(name);
  var->SetDataType(dtype);
  var->SetShape(dims);
  return var;
}

void ProgramEditor::Append(OpDesc op) {
  SetRole(role_, &op);
  program_->MutableBlock(0)->AppendOp(std::move(op));
}

std::string ProgramEditor::Apply(const std::string& type, VariableNameMap inputs,
                                 const phi::DDim& dims, AttributeMap attrs) {
  const VarDesc& x = Var(inputs.at("X").at(0));
  VarDesc* out = NewVar(x.Name() + "." + type, x.GetDataType(), dims);
  out->SetType(x.GetType());
  Append({type, std::move(inputs), {{"Out", {out->Name()}}}, std::move(attrs)});
  return out->Name();
}

}  // namespace skiff::framework
