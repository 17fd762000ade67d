#pragma once

#include <initializer_list>

#include "plugins/portable/items/walk.h"
#include "skiff/phi/core/ddim.h"

namespace skiff::phi::portable {

// `strides` has one stride for each of `dims`, for each operand. Axes that all operands cross
// evenly are merged, since each costs an item a division.
Walk MakeWalk(const DDim& dims, std::initializer_list<DDim> strides);

// The strides of a row-major `operand` along the `rank` axes of a shape that it broadcasts to: 0
// where it stretches. Its first dimension lies at `first_axis`; by default it ends with the shape.
DDim StretchedStrides(const DDim& operand, int rank, int first_axis);
inline DDim StretchedStrides(const DDim& operand, int rank) {
  return StretchedStrides(operand, rank, rank - operand.size());
}

}  // namespace skiff::phi::portable
