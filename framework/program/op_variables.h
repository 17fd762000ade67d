// For code that rewrites programs: the variables that an operator names.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "skiff/framework/program/program_desc.h"

namespace skiff::framework {

// Those of its input slots, and those that stand in for its attributes.
std::vector<std::string> InputNames(const OpDesc& op);
std::vector<std::string> OutputNames(const OpDesc& op);

using Renaming = std::function<std::string(const std::string& name)>;
void RenameInputs(const Renaming& rename, OpDesc* op);
void RenameOutputs(const Renaming& rename, OpDesc* op);

// In block 0. Throws NotFound.
const VarDesc& Declaration(const ProgramDesc& program, const std::string& name);
// Declares a variable with the type, dtype and shape of another. It is not persistable.
VarDesc* DeclareLike(const VarDesc& like, const std::string& name, BlockDesc* block);

}  // namespace skiff::framework
