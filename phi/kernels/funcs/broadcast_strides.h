#pragma once

#include "skiff/phi/core/strides.h"
#include "skiff/phi/kernels/funcs/strided_loop.h"

namespace skiff::phi::funcs {

// BroadcastStrides for a row-major tensor that is aligned at the end, as in NumPy.
inline DDim TrailingBroadcastStrides(const DDim& dims, int rank) {
  return BroadcastStrides(dims, RowMajorStrides(dims), rank, rank - dims.size());
}

}  // namespace skiff::phi::funcs
