#pragma once

#include "skiff/phi/common/layout.h"
#include "skiff/phi/common/scalar.h"
#include "skiff/phi/core/ddim.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

enum class PadMode { kConstant, kReflect, kReplicate, kCircular };

// What is added at the two ends of each dimension.
struct Margins {
  DDim before;
  DDim after;
};

// From a pair for each dimension, in order.
Margins TensorMargins(const IntArray& paddings);
// From the four paddings of pad2d or the six of pad3d.
Margins ImageMargins(const IntArray& paddings, DataFormat format);

}  // namespace skiff::phi
#pragma GCC visibility pop
