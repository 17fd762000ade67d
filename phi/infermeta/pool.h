#pragma once

#include <vector>

#include "skiff/phi/common/scalar.h"
#include "skiff/phi/infermeta/window.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

enum class PoolingType { kMax, kAverage };

// The windows of a pooling operator. Where it is `adaptive`, `kernel_size` is the output's size.
WindowAxes MakePoolWindows(const MetaTensor& x, const IntArray& kernel_size,
                           const std::vector<int>& strides, const std::vector<int>& paddings,
                           PaddingAlgorithm algorithm, bool ceil_mode, bool global, bool adaptive,
                           DataFormat format);

}  // namespace skiff::phi
#pragma GCC visibility pop
