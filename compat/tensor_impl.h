// What a paddle::Tensor points to, and the ways between it and Skiff's own tensors.
#pragma once

#include "skiff/compat/paddle/tensor.h"
#include "skiff/phi/core/dense_tensor.h"

namespace skiff::compat {

// Shared by a tensor and its views.
struct Buffer {
  // Swaps borrowed memory for a copy.
  void Own();

  phi::DenseTensor memory;
  bool borrowed = false;  // It is the program's: not to be written, nor kept after the call.
};

struct Tensor::Impl {
  size_t nbytes() const { return meta.numel() * phi::SizeOf(meta.dtype()); }

  phi::MetaTensor meta;
  std::shared_ptr<Buffer> buffer = nullptr;
  size_t offset = 0;  // In bytes.
};

inline DataType FromPhi(phi::DataType dtype) { return static_cast<DataType>(dtype); }
// Refuses those that Skiff lacks.
inline phi::DataType ToPhi(DataType dtype) {
  return phi::DataTypeFromCode(static_cast<int>(dtype));
}

// An undefined place stands for the CPU.
void CheckIsCpu(const Place& place);

// These share the memory.
Tensor Hold(phi::DenseTensor dense);
Tensor Borrow(const phi::DenseTensor& dense);
Tensor View(const Tensor& tensor, const DDim& dims, size_t skipped_bytes = 0);
// So does this, unless it is a slice that starts where kernels do not expect memory to.
phi::DenseTensor ToDense(const Tensor& tensor);

}  // namespace skiff::compat
