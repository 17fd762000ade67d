#pragma once

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {

// The number of sequences in the last level of x's LoD, which is unknown before the program runs.
// Refuses a LoD that is missing or does not divide x's rows, so a kernel can index by it.
int64_t CountSequences(const char* name, const MetaTensor& x, MetaConfig config);

// For an operator that makes a LoD. That is no tensor, so it can be far larger than the inputs, and
// no limit on memory would stop it.
void CheckSequenceCount(int64_t count);

}  // namespace skiff::phi
