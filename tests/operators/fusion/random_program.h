// Programs drawn at random from what the passes look for, and from what only looks like it.
#pragma once

#include <array>
#include <cstdint>

#include "tests/support/programs.h"

namespace skiff::testing {

struct RandomProgram {
  TestProgram program;
  // Two inputs of different shapes, both of which it takes.
  std::array<FeedMap, 2> feeds;
};

// A seed gives the same program with every compiler. All of its values are about 1 in size, and no
// operator in it magnifies a rounding error much.
RandomProgram DrawProgram(uint32_t seed);

}  // namespace skiff::testing
