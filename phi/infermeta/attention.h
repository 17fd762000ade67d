#pragma once

#include <vector>

#include "skiff/phi/core/meta_tensor.h"

namespace skiff::phi {

// An input of fused_head_attention, seen as [batch, heads, positions, features].
struct HeadView {
  DDim axes;           // The input's, for those four.
  int part_axis = -1;  // The one that is left, if it has five.

  // Refuses axes, and an index along the part axis, that do not suit `x`.
  HeadView(const char* name, const MetaTensor& x, const std::vector<int>& first_axes, int part);

  // From one number for each axis of the input, such as its dims, those of the four.
  DDim Pick(const DDim& per_axis) const;
};

}  // namespace skiff::phi
