#pragma once

#include "skiff/phi/core/meta_tensor.h"

namespace skiff::phi {

// Both refuse an empty list, and tensors that differ in dtype or do not fit together.
void ConcatInferMeta(MetaTensorList x, int axis, MetaTensor* out);
void StackInferMeta(MetaTensorList x, int axis, MetaTensor* out);

}  // namespace skiff::phi
