#pragma once

#include "skiff/framework/executor/plan.h"

namespace skiff::framework {

// Fills in the rest of a plan whose graph has its places and kernels.
void CutIntoRegions(Plan* plan);

}  // namespace skiff::framework
