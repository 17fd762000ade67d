#include "skiff/phi/core/scratch.h"

#include <algorithm>

namespace skiff::phi {

void* ScratchStack::Push(size_t bytes) {
  if (used_ == 0) Consolidate();
  const size_t size = (bytes / kAlignment + 1) * kAlignment;
  void* memory = used_ + size <= capacity_
                     ? static_cast<std::byte*>(block_.get()) + used_
                     : overflow_.emplace_back(allocator_.Allocate(size)).get();
  used_ += size;
  peak_ = std::max(peak_, used_);
  return memory;
}

void ScratchStack::PopTo(size_t used) noexcept {
  used_ = used;
  if (used_ == 0) overflow_.clear();
}

void ScratchStack::Consolidate() {
  if (peak_ <= capacity_) return;
  block_.reset();
  capacity_ = 0;
  block_ = allocator_.Allocate(peak_);
  capacity_ = peak_;
}

}  // namespace skiff::phi
