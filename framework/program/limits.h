// How large a program may be. Each limit is far above any real model, and what is beyond one is
// refused before it has cost much time or memory. Two more are with their types: blocks nest at
// most kMaxBlockDepth deep, and a tensor has at most DDim::kMaxRank dimensions.
#pragma once

#include <cstddef>

#include "skiff/framework/program/program_desc.h"

namespace skiff::framework {

struct Limit {
  size_t most;
  const char* unit;

  // Throws InvalidArgument if the program has more.
  void Check(size_t count) const;
};

inline constexpr Limit kMaxProgramBytes = {size_t{256} << 20, "bytes"};  // Weights apart.
inline constexpr Limit kMaxOperators = {1'000'000, "operators"};
inline constexpr Limit kMaxVariables = {4'000'000, "variables"};
inline constexpr Limit kMaxBlocks = {100'000, "blocks"};

// Of all blocks together.
struct ProgramSize {
  size_t blocks = 0;
  size_t operators = 0;
  size_t variables = 0;

  void AddBlock(size_t its_operators, size_t its_variables);
  void CheckLimits() const;
};

ProgramSize MeasureProgram(const ProgramDesc& program);

}  // namespace skiff::framework
