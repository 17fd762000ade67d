#pragma once

#include "skiff/framework/program/program_desc.h"

namespace skiff::framework {

// The same program, spelled as Paddle 2.6 demands: Skiff reads attributes at any width, from any
// tensor, and with Paddle 3's meanings, and Paddle 2.6 does not. Throws Unimplemented for an
// operator that it would answer differently.
ProgramDesc ExportForPaddle2(const ProgramDesc& program);

}  // namespace skiff::framework
