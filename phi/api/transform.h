// What Prepare inserts as steps of a program, done on the spot. Each runs where its input is, and
// returns the input itself if that is already as asked.
#pragma once

#include <span>

#include "skiff/phi/api/tensor.h"
#include "skiff/phi/core/function.h"

namespace skiff::phi::api {

// Below rank 3, channels-last is row-major.
inline bool LayoutMatters(const MetaTensor& tensor) {
  return tensor.type() == TensorType::kDense && tensor.rank() > 2;
}

// UNDEFINED asks for no change.
Tensor WithDataType(const Tensor& x, DataType dtype);
Tensor InLayout(const Tensor& x, DataLayout layout);
// All host memory counts as one place.
Tensor OnPlace(const Tensor& x, Place place);
// With the context of `place`, and as many of `attributes` as the packer takes.
Tensor Packed(const Tensor& x, const Function& packer, Place place,
              std::span<void* const> attributes);

}  // namespace skiff::phi::api
