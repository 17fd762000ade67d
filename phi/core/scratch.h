#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "skiff/phi/core/allocator.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

class DeviceContext;

// Temporary memory, taken and returned in stack order. It grows to the most that was ever in use at
// once, and from then on allocates nothing. For the library's own use: kernels have ScratchGuard.
class ScratchStack {
 public:
  explicit ScratchStack(const DeviceContext& owner) : owner_(owner) {}

  size_t used() const { return used_; }
  void* Push(size_t bytes);
  void PopTo(size_t used) noexcept { used_ = used; }
  // Makes room for the most that was ever in use. Only while nothing is.
  void Consolidate();

 private:
  const DeviceContext& owner_;
  std::shared_ptr<void> block_;
  // Requests that did not fit, since block_ cannot move while it is in use.
  std::vector<std::shared_ptr<void>> overflow_;
  size_t capacity_ = 0;
  size_t used_ = 0;
  size_t peak_ = 0;
};

}  // namespace skiff::phi
#pragma GCC visibility pop
