// Programs as pictures, in Graphviz's language.
#pragma once

#include <string>

#include "skiff/framework/executor/prepare_options.h"
#include "skiff/framework/io/model.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// As its file has it, even with operators that Skiff lacks.
std::string DrawProgram(const ProgramDesc& program);
// The steps that would run, each with its kernel's key.
std::string DrawPlan(Model model, const PrepareOptions& options);

}  // namespace skiff::framework
#pragma GCC visibility pop
