#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace skiff::phi {

// While it lives, what this thread asks of HostAllocator comes from `allocate`, which may ask
// HostAllocator in turn. It lets a test watch the memory that a kernel takes for itself.
class HostAllocationHook {
 public:
  using Allocate = std::function<std::shared_ptr<void>(size_t bytes)>;

  explicit HostAllocationHook(Allocate allocate);
  HostAllocationHook(const HostAllocationHook&) = delete;
  HostAllocationHook& operator=(const HostAllocationHook&) = delete;
  ~HostAllocationHook();

  // Whether a test is watching this thread.
  static bool IsInstalled();

 private:
  Allocate allocate_;
  const Allocate* outer_;
};

}  // namespace skiff::phi
