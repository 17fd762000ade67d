#pragma once

#include <vector>

#include "skiff/framework/program/program_desc.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// The feed targets. Paddle's training programs have none: then all that is read before it is
// written, and is not persistable.
std::vector<VarDesc> InputsOf(const ProgramDesc& program);

}  // namespace skiff::framework
#pragma GCC visibility pop
