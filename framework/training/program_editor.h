#pragma once

#include <string>
#include <vector>

#include "skiff/framework/backward/backward.h"
#include "skiff/framework/program/op_variables.h"

namespace skiff::framework {

// Adds operators of one role to block 0 of a program that is already there.
class ProgramEditor {
 public:
  ProgramEditor(ProgramDesc* program, OpRole role) : program_(program), role_(role) {}

  const VarDesc& Var(const std::string& name) const { return Declaration(*program_, name); }
  // Its name is `stem`, with a number if that is taken.
  VarDesc* NewVar(const std::string& stem, phi::DataType dtype, const phi::DDim& dims);

  void Append(OpDesc op);
  // Returns its Out: a new variable with the type and dtype of the first X, and these dims.
  std::string Apply(const std::string& type, VariableNameMap inputs, const phi::DDim& dims,
                    AttributeMap attrs = {});

 private:
  ProgramDesc* program_;
  OpRole role_;
};

}  // namespace skiff::framework
