#pragma once

#include <array>
#include <vector>

namespace skiff::phi {

enum class InterpolationMethod { kNearest, kLinear, kBilinear, kTrilinear, kBicubic };

// The factor for the depth, the height and the width: 0 where `scale` gives none. It has one number
// for all of the `axes` spatial axes, or one for each.
std::array<float, 3> ScalesByRole(const std::vector<float>& scale, int axes);

}  // namespace skiff::phi
