#pragma once

#include "skiff/phi/core/meta_tensor.h"

namespace skiff::phi {

// For an output that is made of an array's elements, whose shapes only the kernel sees.
void SetLikeAnElement(const MetaTensor& array, MetaTensor* out);

}  // namespace skiff::phi
