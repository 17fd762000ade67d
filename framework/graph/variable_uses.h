#pragma once

#include <set>
#include <string>

#include "skiff/framework/program/program_desc.h"

namespace skiff::framework {

// The variables of block 0 that one of its operators reads and writes, also in the blocks it runs.
struct VariableUses {
  std::set<std::string> reads;
  std::set<std::string> writes;
};

VariableUses UsesOf(const ProgramDesc& program, const OpDesc& op);

inline bool IsFeedOrFetch(const OpDesc& op) { return op.Type() == "feed" || op.Type() == "fetch"; }

}  // namespace skiff::framework
