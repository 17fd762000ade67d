// In memory, a tensor joined along an axis is a matrix whose rows each hold one row of every part.
// That is so whether the parts have the axis (concat, split) or lack it (stack, unstack).
#pragma once

#include "skiff/phi/backends/cpu/cpu_context.h"

namespace skiff::phi::funcs {

// `axis` is one of the whole's, and may be negative. All dims are set already, and the outputs are
// allocated here. The parts have the layout of the whole, which is row-major if they lack the axis.
void Concat(const CPUContext& dev_ctx, TensorList parts, int axis, DenseTensor* whole);
void Split(const CPUContext& dev_ctx, const DenseTensor& whole, int axis, MutableTensorList parts);

}  // namespace skiff::phi::funcs
