#include "skiff/phi/api/tensor_impl.h"

#include <tuple>

#include "skiff/phi/backends/context_pool.h"

namespace skiff::phi::api {
namespace {

// Memory is mapped in whole pages, and no system or device has smaller ones.
constexpr uintptr_t kSmallestPage = 4096;

bool IsAlignedAndPadded(const DenseTensor& tensor) {
  const auto start = reinterpret_cast<uintptr_t>(tensor.bytes());
  const uintptr_t last = start + tensor.nbytes() - 1;
  return tensor.nbytes() != 0 && start % kAlignment == 0 &&
         last / kSmallestPage == (last + kAlignment) / kSmallestPage;
}

}  // namespace

DenseTensor* TensorImpl::memory() const {
  if (value->type() == TensorType::kDense) return static_cast<DenseTensor*>(value.get());
  if (value->type() == TensorType::kTensorArray) return nullptr;
  return static_cast<SelectedRows&>(*value).mutable_value();
}

void TensorImpl::WaitUntilIdle() {
  if (writer) writer->Wait();
  std::unique_lock lock(readers_mutex);
  const std::map<Place, Work> pending = readers;
  lock.unlock();
  // A reader that fails spoils only its own result.
  for (const auto& [place, reader] : pending) reader.WaitForEnd();
}

Tensor NewTensor(TensorType type) {
  if (type == TensorType::kSelectedRows) return Hold(SelectedRows());
  return type == TensorType::kTensorArray ? Hold(TensorArray()) : Hold(DenseTensor());
}

Tensor FitForKernels(const Tensor& tensor) {
  if (!tensor.impl().is_foreign || IsAlignedAndPadded(*tensor.impl().memory())) return tensor;
  return tensor.copy_to(DrivingPlace(CPUPlace(), {tensor}), /*blocking=*/false);
}

Place DrivingPlace(Place named, const std::vector<Tensor>& tensors) {
  Place highest = named;
  for (const Tensor& tensor : tensors) {
    if (tensor.initialized() && tensor.place().backend() > highest.backend()) {
      highest = tensor.place();
    }
  }
  return highest.is_host() ? CPUPlace() : highest;
}

void Launch(Place place, const std::vector<Tensor>& reads, const std::vector<Tensor>& writes,
            const std::function<void(const DeviceContext&)>& queue) {
  // The host waits for other streams: an event would order the work, but not pass on a failure.
  for (const Tensor& tensor : reads) {
    const std::optional<Work>& writer = tensor.impl().writer;
    if (writer && writer->place() != place) writer->Wait();
  }
  DeviceContextPool& pool = DeviceContextPool::Instance();
  const auto lock = pool.Lock(place);
  if (place.is_host()) return queue(*pool.Get(place));

  const auto refuse_spoiled_inputs = [&] {
    for (const Tensor& tensor : reads) {
      if (tensor.impl().writer) tensor.impl().writer->ThrowIfFailed();
    }
  };
  refuse_spoiled_inputs();
  auto used = std::tuple(reads, writes, queue);
  const Work work = Work::Submit(place, queue, std::make_shared<decltype(used)>(std::move(used)));
  refuse_spoiled_inputs();  // Submit may have waited for them, to get memory.
  for (const Tensor& tensor : writes) tensor.impl().writer = work;
  for (const Tensor& tensor : reads) {
    const std::lock_guard readers_lock(tensor.impl().readers_mutex);
    tensor.impl().readers.insert_or_assign(place, work);
  }
}

}  // namespace skiff::phi::api
