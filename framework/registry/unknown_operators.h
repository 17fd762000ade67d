#pragma once

#include <string>
#include <vector>

#include "skiff/framework/program/program_desc.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// The types in any block of the program that are not registered, sorted, each once.
std::vector<std::string> UnknownOperators(const ProgramDesc& program);

// Throws, naming them all, if there are any.
void CheckOperatorsAreKnown(const ProgramDesc& program);

}  // namespace skiff::framework
#pragma GCC visibility pop
