#include "skiff/phi/core/strides.h"

namespace skiff::phi {

DDim InMemoryOrder(const MetaTensor& tensor, const DDim& per_axis) {
  DDim ordered = per_axis;
  for (int axis = 0; axis < per_axis.size(); ++axis) {
    ordered[MemoryAxis(tensor, axis)] = per_axis[axis];
  }
  return ordered;
}

DDim RowMajorStrides(const DDim& dims) {
  DDim strides = dims;
  int64_t stride = 1;
  for (int axis = dims.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= dims[axis];
  }
  return strides;
}

DDim Strides(const MetaTensor& tensor) {
  const DDim in_memory = RowMajorStrides(MemoryDims(tensor));
  DDim strides = in_memory;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    strides[axis] = in_memory[MemoryAxis(tensor, axis)];
  }
  return strides;
}

AxisSplit SplitAtAxis(const MetaTensor& tensor, int64_t axis) {
  const int position = MemoryAxis(tensor, NormalizeAxis(axis, tensor.rank()));
  if (tensor.rank() == 0) return {1, 1, 1};
  const DDim dims = MemoryDims(tensor);
  const int64_t inner = dims.Product(position + 1, dims.size());
  // The other sizes of an empty tensor may be huge, and a loop over them would find nothing to do.
  return {inner == 0 ? 0 : dims.Product(0, position), dims[position], inner};
}

}  // namespace skiff::phi
