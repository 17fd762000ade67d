#pragma once

#include <vector>

#include "skiff/phi/infermeta/window.h"

namespace skiff::phi {

WindowAxes MakeUnfoldWindows(const MetaTensor& x, const std::vector<int>& kernel_sizes,
                             const std::vector<int>& strides, const std::vector<int>& dilations,
                             const std::vector<int>& paddings);

}  // namespace skiff::phi
