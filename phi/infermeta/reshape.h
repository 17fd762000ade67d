#pragma once

#include "skiff/phi/core/kernel_registry.h"
#include "skiff/phi/core/meta_tensor.h"

namespace skiff::phi {

void ReshapeInferMeta(const MetaTensor& x, const IntArray& shape, MetaTensor* out,
                      MetaConfig config);

}  // namespace skiff::phi
