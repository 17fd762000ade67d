// Where a tensor's elements lie, whatever its layout. A kernel that addresses memory through these
// can be registered for NHWC as it is.
#pragma once

#include "skiff/phi/core/meta_tensor.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// The position of a logical axis among the axes in memory, outermost first.
inline int MemoryAxis(const MetaTensor& tensor, int axis) {
  if (tensor.layout() != DataLayout::NHWC || axis == 0) return axis;
  return axis == 1 ? tensor.rank() - 1 : axis - 1;
}

// One value for each logical axis of `tensor`, rearranged into the order of its axes in memory.
DDim InMemoryOrder(const MetaTensor& tensor, const DDim& per_axis);

// The dims of the row-major tensor that has the same memory.
inline DDim MemoryDims(const MetaTensor& tensor) { return InMemoryOrder(tensor, tensor.dims()); }

// The distance, in elements, between neighbours along each logical axis.
DDim Strides(const MetaTensor& tensor);
DDim RowMajorStrides(const DDim& dims);

// A tensor's memory as a row-major [outer, size, inner], where `size` is one logical axis.
struct AxisSplit {
  int64_t outer;
  int64_t size;
  int64_t inner;
};

// `axis` may be negative. A 0-D tensor is [1, 1, 1].
AxisSplit SplitAtAxis(const MetaTensor& tensor, int64_t axis);

}  // namespace skiff::phi
#pragma GCC visibility pop
