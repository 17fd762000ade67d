// Indices that come from data, and so are checked by kernels.
#pragma once

#include "skiff/phi/core/dense_tensor.h"

namespace skiff::phi::funcs {

// Turns an index in [-size, size) into one in [0, size), and refuses any other.
inline int64_t CheckedIndex(int64_t index, int64_t size) {
  PADDLE_ENFORCE(index >= -size && index < size,
                 errors::OutOfRange("the index %d is out of range for the size %d", index, size));
  return index < 0 ? index + size : index;
}

// Rows of `depth` coordinates, each of which picks a slice of a row-major tensor.
class SliceIndex {
 public:
  SliceIndex(const DenseTensor& index, int64_t depth, const DDim& dims)
      : coordinates_(index.numel() > 0 ? index.data<int64_t>() : nullptr),
        depth_(static_cast<int>(depth)),
        dims_(dims),
        slice_size_(dims.Product(depth_, dims.size())) {}

  // In elements.
  int64_t slice_size() const { return slice_size_; }
  int64_t Offset(int64_t row) const {
    int64_t slice = 0;
    for (int axis = 0; axis < depth_; ++axis) {
      slice = slice * dims_[axis] + CheckedIndex(coordinates_[row * depth_ + axis], dims_[axis]);
    }
    return slice * slice_size_;
  }

 private:
  const int64_t* coordinates_;
  int depth_;
  DDim dims_;
  int64_t slice_size_;
};

}  // namespace skiff::phi::funcs
