// What put_along_axis's maker and kernels agree on.
#pragma once

namespace skiff::phi {

// What becomes of the values that reach one element.
enum class ScatterReduce { kAssign, kAdd, kMultiply, kMean, kMax, kMin };

}  // namespace skiff::phi
