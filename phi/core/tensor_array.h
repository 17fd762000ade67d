#pragma once

#include <vector>

#include "skiff/phi/core/dense_tensor.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// A list of tensors that grows while a program runs. Arrays may share their elements' memory, so a
// kernel replaces an element and never writes into one.
class TensorArray : public MetaTensor {
 public:
  static constexpr TensorType kType = TensorType::kTensorArray;

  TensorArray() : MetaTensor(kType) {}

  const std::vector<DenseTensor>& elements() const { return elements_; }
  std::vector<DenseTensor>& elements() { return elements_; }

 private:
  std::vector<DenseTensor> elements_;
};

}  // namespace skiff::phi
#pragma GCC visibility pop
