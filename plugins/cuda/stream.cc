#include "plugins/cuda/stream.h"

#include <array>

#include "plugins/cuda/module.h"

namespace skiff::cuda {
namespace {

// Long enough to hide the cost of queuing it, and short enough for a picture to take several.
constexpr size_t kChunkBytes = size_t{1} << 20;
// The driver takes uploads up to this size along in its own commands, which is quicker.
constexpr size_t kLongestUnstagedUpload = size_t{64} << 10;

class PinnedChunks : public StagingChunks {
 public:
  explicit PinnedChunks(cudaStream_t queue) : queue_(queue) {
    void* memory = nullptr;
    SKIFF_CUDA_CALL(cudaHostAlloc, &memory, 2 * kChunkBytes, cudaHostAllocDefault);
    memory_.reset(static_cast<std::byte*>(memory));
  }

  std::span<std::byte> Await(int slot) override {
    // An event that was never recorded has happened.
    SKIFF_CUDA_CALL(cudaEventSynchronize, idle_[slot].get());
    return {Chunk(slot), kChunkBytes};
  }
  void Upload(int slot, std::byte* device, size_t bytes) override {
    Transfer(slot, device, Chunk(slot), bytes, cudaMemcpyHostToDevice);
  }
  void Download(int slot, const std::byte* device, size_t bytes) override {
    Transfer(slot, Chunk(slot), device, bytes, cudaMemcpyDeviceToHost);
  }

 private:
  std::byte* Chunk(int slot) const { return memory_.get() + slot * kChunkBytes; }
  void Transfer(int slot, void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
    SKIFF_CUDA_CALL(cudaMemcpyAsync, to, from, bytes, kind, queue_);
    SKIFF_CUDA_CALL(cudaEventRecord, idle_[slot].get(), queue_);
  }

  cudaStream_t queue_;
  Owned<std::byte*, cudaFreeHost> memory_;
  std::array<Event, 2> idle_ = {NewEvent(), NewEvent()};
};

bool IsPageable(const void* host) {
  cudaPointerAttributes attributes{};
  SKIFF_CUDA_CALL(cudaPointerGetAttributes, &attributes, host);
  return attributes.type == cudaMemoryTypeUnregistered;
}

}  // namespace

void* TakeWorkspace(phi::ScratchGuard& scratch, size_t bytes) {
  constexpr size_t kAlignment = 256;
  if (bytes == 0) return nullptr;
  size_t space = bytes + kAlignment;
  void* memory = scratch.Alloc<std::byte>(static_cast<int64_t>(space));
  return std::align(kAlignment, bytes, memory, space);
}

void LaunchEntry(const phi::CustomContext& dev_ctx, const void* entry, int count,
                 void** arguments) {
  constexpr unsigned kBlock = 256;
  const SkiffStream& stream = StreamOf(dev_ctx);
  const DeviceScope scope(stream.device());
  const unsigned blocks = (static_cast<unsigned>(count) + kBlock - 1) / kBlock;
  SKIFF_CUDA_CALL(cudaLaunchKernel, entry, dim3(blocks), dim3(kBlock), arguments, 0,
                  stream.queue());
}

}  // namespace skiff::cuda

SkiffStream::SkiffStream(int device) : device_(device) {
  cudaStream_t queue = nullptr;
  // So that it never waits for the default stream, which is the host program's.
  SKIFF_CUDA_CALL(cudaStreamCreateWithFlags, &queue, cudaStreamNonBlocking);
  queue_.reset(queue);
}

void SkiffStream::Copy(SkiffCopyKind kind, void* to, const void* from, size_t bytes) {
  using namespace skiff::cuda;
  const bool upload = kind == SKIFF_HOST_TO_DEVICE;
  if (kind == SKIFF_DEVICE_TO_DEVICE || (upload && bytes <= kLongestUnstagedUpload) ||
      !IsPageable(upload ? from : to)) {
    return SKIFF_CUDA_CALL(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, queue());
  }
  const std::lock_guard lock(staging_mutex_);
  if (!staging_) staging_ = std::make_unique<PinnedChunks>(queue());
  const auto stage = upload ? StageToDevice : StageToHost;
  stage(*staging_, static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
}

cudnnHandle_t SkiffStream::cudnn() {
  if (cudnn_) return cudnn_.get();
  cudnnHandle_t handle = nullptr;
  SKIFF_CUDA_CALL(cudnnCreate, &handle);
  decltype(cudnn_) unbound(handle);
  SKIFF_CUDA_CALL(cudnnSetStream, handle, queue());
  cudnn_ = std::move(unbound);
  return handle;
}

cublasLtHandle_t SkiffStream::cublas() {
  if (cublas_) return cublas_.get();
  cublasLtHandle_t handle = nullptr;
  SKIFF_CUDA_CALL(cublasLtCreate, &handle);
  cublas_.reset(handle);
  return handle;
}
