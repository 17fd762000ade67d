#pragma once

#include "skiff/phi/core/meta_tensor.h"

namespace skiff::phi {

// The dims of fused_linear's product, before any residual.
DDim LinearDims(const MetaTensor& input, const MetaTensor& weight, bool transposed, int row_dims);

}  // namespace skiff::phi
