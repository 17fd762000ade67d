#pragma once

#include <memory>
#include <vector>

#include "skiff/phi/backends/custom/stream.h"
#include "skiff/phi/core/device_context.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// The context of every backend but the CPU: one stream of a plug-in's device. Kernels queue their
// work on it and return.
class CustomContext : public DeviceContext {
 public:
  explicit CustomContext(Place place);
  ~CustomContext() override;

  const Stream& stream() const { return stream_; }
  void Wait() const override;
  void CopyBytes(std::byte* to, const std::byte* from, size_t size) const override {
    stream_.Copy(GetPlace(), to, GetPlace(), from, size);
  }

  // Holds the tensors' memory until all that is now queued has ended. It is for callers that do not
  // wait; a kernel's arguments are its caller's to hold. Safe from any thread.
  void KeepAlive(std::vector<DenseTensor> tensors) const;

 private:
  struct Held;

  std::unique_ptr<Held> held_;
  Stream stream_;  // Last, so that its work has ended before any memory is freed.
};

using GPUContext = CustomContext;
using XPUContext = CustomContext;

}  // namespace skiff::phi
#pragma GCC visibility pop
