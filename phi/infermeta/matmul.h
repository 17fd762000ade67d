#pragma once

#include "skiff/phi/core/meta_tensor.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// One side of a matmul: a batch of matrices as they take part, after any transposing. A vector is
// one row on the left and one column on the right.
struct MatmulOperand {
  DDim batch;
  int64_t rows;
  int64_t columns;
  bool transposed;

  static MatmulOperand Left(const DDim& dims, bool transpose);
  static MatmulOperand Right(const DDim& dims, bool transpose);
};

// The dims of x times a matrix [k, n], when the first `row_dims` of x count rows.
DDim FlattenedProductDims(const MetaTensor& x, int row_dims, int64_t k, const DDim& n);

// The rows and columns that fc's `padding_weights` adds.
inline constexpr int64_t kFcPadding = 4;

}  // namespace skiff::phi
#pragma GCC visibility pop
