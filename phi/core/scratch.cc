#include "skiff/phi/core/scratch.h"

#include <algorithm>
#include <utility>

#include "skiff/phi/core/device_context.h"
#include "skiff/phi/core/sanitizer_poison.h"

namespace skiff::phi {

void* ScratchStack::Push(size_t bytes) {
  if (used_ == 0) Consolidate();
  const size_t size = (bytes / kAlignment + 1) * kAlignment;
  const size_t red_zone = RedZoneOn(owner_.GetPlace());
  void* memory = nullptr;
  if (used_ + size + red_zone <= capacity_) {
    memory = static_cast<std::byte*>(block_.get()) + used_;
    if (red_zone != 0) PoisonBeyond(memory, bytes + kAlignment, size + red_zone);
  } else {
    memory = overflow_.emplace_back(owner_.allocator().Allocate(size)).get();
  }
  used_ += size + red_zone;
  peak_ = std::max(peak_, used_);
  return memory;
}

void ScratchStack::Consolidate() {
  if (peak_ <= capacity_) return;
  owner_.Wait();  // On a device, queued work may still use what was popped.
  overflow_.clear();
  block_.reset();
  capacity_ = 0;
  const size_t wanted = std::exchange(peak_, 0);  // Forgotten, if there is not that much.
  block_ = owner_.allocator().Allocate(wanted);
  if (RedZoneOn(owner_.GetPlace()) != 0) {
    block_ = {block_.get(), [held = block_, wanted](void* memory) { Unpoison(memory, wanted); }};
  }
  capacity_ = peak_ = wanted;
}

}  // namespace skiff::phi
