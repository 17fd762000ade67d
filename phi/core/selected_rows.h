#pragma once

#include <vector>

#include "skiff/phi/core/dense_tensor.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// Some rows of a tensor whose other rows are zero. dims() are those of the whole tensor.
class SelectedRows : public MetaTensor {
 public:
  static constexpr TensorType kType = TensorType::kSelectedRows;

  SelectedRows() : MetaTensor(kType) {}

  int64_t height() const { return dims()[0]; }
  // Row i of value() belongs at rows()[i]. A row that is named twice is the sum of both.
  const std::vector<int64_t>& rows() const { return rows_; }
  const DenseTensor& value() const { return value_; }
  std::vector<int64_t>* mutable_rows() { return &rows_; }
  DenseTensor* mutable_value() { return &value_; }

 private:
  std::vector<int64_t> rows_;
  DenseTensor value_;
};

// The whole tensor, on the host. Not for inner loops.
DenseTensor ToDense(const SelectedRows& x);

}  // namespace skiff::phi
#pragma GCC visibility pop
