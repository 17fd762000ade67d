#pragma once

#include <memory>
#include <mutex>

#include "plugins/cuda/calls.h"
#include "plugins/cuda/staging.h"
#include "skiff/phi/backends/custom/custom_context.h"
#include "skiff/phi/backends/device_ext.h"

// A CUDA stream, and what is bound to it. All but device() need that device to be the current one.
struct SkiffStream {
 public:
  explicit SkiffStream(int device);

  int device() const { return device_; }
  cudaStream_t queue() const { return queue_.get(); }
  // Safe from any thread.
  void Copy(SkiffCopyKind kind, void* to, const void* from, size_t bytes);

  // For kernels, of which a context runs one at a time. Each is made on first use, since that is
  // slow and many streams only copy.
  cudnnHandle_t cudnn();
  cublasLtHandle_t cublas();

 private:
  int device_;
  skiff::cuda::Owned<cudaStream_t, cudaStreamDestroy> queue_;
  skiff::cuda::Owned<cudnnHandle_t, cudnnDestroy> cudnn_;
  skiff::cuda::Owned<cublasLtHandle_t, cublasLtDestroy> cublas_;
  std::mutex staging_mutex_;
  std::unique_ptr<skiff::cuda::StagingChunks> staging_;
};

namespace skiff::cuda {

inline SkiffStream& StreamOf(const phi::CustomContext& dev_ctx) {
  return *dev_ctx.stream().handle();
}

// Scratch memory for a library, which wants it better aligned than Skiff's own. Null for 0 bytes.
void* TakeWorkspace(phi::ScratchGuard& scratch, size_t bytes);

}  // namespace skiff::cuda
