#include "skiff/framework/executor/memory_planner.h"

#include <algorithm>
#include <map>
#include <queue>
#include <set>
#include <vector>

#include "skiff/phi/common/enforce.h"
#include "skiff/phi/core/allocator.h"

namespace skiff::framework {
namespace {

// A best-fit allocator of offsets.
class Offsets {
 public:
  size_t Take(size_t size) {
    if (const auto fit = by_size_.lower_bound({size, 0}); fit != by_size_.end()) {
      const auto [gap, offset] = *fit;
      RemoveGap(offset);
      if (gap > size) AddGap(offset + size, gap - size);
      return offset;
    }
    const size_t offset = top_;
    PADDLE_ENFORCE(!__builtin_add_overflow(top_, size, &top_),
                   phi::errors::ResourceExhausted("the program's tensors do not fit in memory"));
    extent_ = std::max(extent_, top_);
    return offset;
  }

  void Give(size_t offset, size_t size) {
    if (by_offset_.contains(offset + size)) size += RemoveGap(offset + size);
    if (auto before = by_offset_.lower_bound(offset); before != by_offset_.begin()) {
      --before;
      if (before->first + before->second == offset) {
        offset = before->first;
        size += RemoveGap(offset);
      }
    }
    if (offset + size == top_) {
      top_ = offset;
    } else {
      AddGap(offset, size);
    }
  }

  size_t extent() const { return extent_; }

 private:
  void AddGap(size_t offset, size_t size) {
    by_offset_.emplace(offset, size);
    by_size_.emplace(size, offset);
  }

  size_t RemoveGap(size_t offset) {
    const size_t size = by_offset_.extract(offset).mapped();
    by_size_.erase({size, offset});
    return size;
  }

  std::map<size_t, size_t> by_offset_;
  std::set<std::pair<size_t, size_t>> by_size_;
  size_t top_ = 0;
  size_t extent_ = 0;
};

// Never 0, so that every buffer has an address of its own.
size_t Padded(const Buffer& buffer) {
  return (std::max<size_t>(buffer.size, 1) + phi::kAlignment - 1) / phi::kAlignment *
         phi::kAlignment;
}

}  // namespace

size_t PlaceBuffers(std::span<Buffer> buffers) {
  const auto dies_later = [](const Buffer* a, const Buffer* b) { return a->last > b->last; };
  std::priority_queue<const Buffer*, std::vector<const Buffer*>, decltype(dies_later)> alive;
  Offsets offsets;
  for (Buffer& buffer : buffers) {
    for (; !alive.empty() && alive.top()->last < buffer.first; alive.pop()) {
      offsets.Give(alive.top()->offset, Padded(*alive.top()));
    }
    buffer.offset = offsets.Take(Padded(buffer));
    alive.push(&buffer);
  }
  return offsets.extent();
}

}  // namespace skiff::framework
