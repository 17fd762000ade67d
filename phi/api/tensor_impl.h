// What is behind a Tensor, and the one way in which eager code runs anything on a place.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "skiff/phi/api/tensor.h"
#include "skiff/phi/api/work.h"

namespace skiff::phi::api {

// Its metadata and its writer never change once a user has the handle.
struct TensorImpl {
  std::unique_ptr<MetaTensor> value;
  // Another library's memory, which promises neither kAlignment nor the padding after its end.
  bool is_foreign = false;
  std::optional<Work> writer;
  std::mutex readers_mutex;
  std::map<Place, Work> readers;  // The last on each stream.

  // The tensor itself, or the value of a SelectedRows. Null for an array.
  DenseTensor* memory() const;
  // Waits for the writer and all readers.
  void WaitUntilIdle();
};

// With no checks: between two steps of a call, a tensor may be in any layout.
template <typename T>
Tensor Hold(T value) {
  auto impl = std::make_shared<TensorImpl>();
  impl->value = std::make_unique<T>(std::move(value));
  return Tensor(std::move(impl));
}

// With no memory yet.
Tensor NewTensor(TensorType type);

// The tensor itself, or a copy if a kernel could not safely read its foreign memory.
Tensor FitForKernels(const Tensor& tensor);

// Of `named` and the places of the tensors that have memory, the first with the highest backend.
// Pinned memory counts as the CPU's.
Place DrivingPlace(Place named, const std::vector<Tensor>& tensors);

// Calls `queue` with the pool's context, in order after whatever writes `reads`, and notes the work
// in the tensors. They, and what `queue` holds by value, last until it has ended.
void Launch(Place place, const std::vector<Tensor>& reads, const std::vector<Tensor>& writes,
            const std::function<void(const DeviceContext&)>& queue);

}  // namespace skiff::phi::api
