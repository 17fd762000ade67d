// Tensors to and from other libraries, without a copy: on the CPU, on CUDA, and in CUDA's pinned
// memory. Include <dlpack/dlpack.h> for the structure itself.
#pragma once

#include "skiff/phi/api/tensor.h"

struct DLManagedTensor;

#pragma GCC visibility push(default)
namespace skiff::phi::api {

// Takes over `managed`, whose elements must be compact, row-major and complete. Its deleter runs,
// on any thread, when no handle and no queued work needs the memory. If this throws, `managed` is
// still the caller's.
Tensor FromDLPack(DLManagedTensor* managed);

// Waits for all work on a dense tensor, and shares its memory until the caller runs the result's
// deleter. DLPack has no LoD.
[[nodiscard]] DLManagedTensor* ToDLPack(const Tensor& tensor);

}  // namespace skiff::phi::api
#pragma GCC visibility pop
