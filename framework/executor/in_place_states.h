#pragma once

#include "skiff/framework/executor/plan.h"

namespace skiff::framework {

// Finds the states that an operator can update where they lie, as an optimizer does its parameter:
// its maker allows it, and nothing reads the old value afterwards. Fills `updated_in_place`.
void FindInPlaceStates(Plan* plan);

}  // namespace skiff::framework
