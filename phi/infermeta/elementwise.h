#pragma once

#include "skiff/phi/core/ddim.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// The axes of the output at which the operands' first dimensions lie.
struct Alignment {
  int x;
  int y;
};

// The operand of lower rank starts at `axis`, or for -1 ends where the other does. Any dimensions
// that then stick out past the end are 1, as InferMeta checks.
inline Alignment AlignOperands(const DDim& x, const DDim& y, int axis) {
  if (x == y) return {0, 0};
  if (x.size() < y.size()) return {axis == -1 ? y.size() - x.size() : axis, 0};
  return {0, axis == -1 ? x.size() - y.size() : axis};
}

}  // namespace skiff::phi
#pragma GCC visibility pop
