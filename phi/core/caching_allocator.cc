#include "skiff/phi/core/caching_allocator.h"

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

#include "skiff/phi/common/enforce.h"
#include "skiff/phi/core/host_allocation_hook.h"
#include "skiff/phi/core/memory_account.h"

namespace skiff::phi {
namespace {

// Above this, sums of sizes could overflow. No machine has that much.
constexpr size_t kLargestRequest = SIZE_MAX >> 8;
constexpr size_t kSmallestCachedBlock = 512;
// Alignment, the readable tail and the shared pointer: most of what a tiny tensor takes.
constexpr size_t kOverhead = 4 * kAlignment;

thread_local const HostAllocationHook::Allocate* hook = nullptr;

}  // namespace

HostAllocationHook::HostAllocationHook(Allocate allocate)
    : allocate_(std::move(allocate)),
      outer_(std::exchange(hook, allocate_ ? &allocate_ : nullptr)) {}

HostAllocationHook::~HostAllocationHook() { hook = outer_; }

bool HostAllocationHook::IsInstalled() { return hook != nullptr; }

std::shared_ptr<void> CachingAllocator::Allocate(size_t bytes) {
  PADDLE_ENFORCE_LE(bytes, kLargestRequest,
                    errors::ResourceExhausted("cannot allocate %d bytes on %s", bytes, place()));
  if (const auto* allocate = hook; allocate != nullptr && place() == CPUPlace()) {
    const HostAllocationHook none(nullptr);
    return (*allocate)(bytes);
  }
  MemoryClaim claim(bytes + kOverhead, place().is_host() ? MemoryClaim::Kind::kFromHost
                                                         : MemoryClaim::Kind::kLimitOnly);
  const Block block = Take(BlockSize(bytes));
  return {block.memory, [this, block, claim = std::move(claim)](void* /*memory*/) { Give(block); }};
}

// Eight sizes between powers of two, so that tensors of similar shapes can use one another's
// blocks.
size_t CachingAllocator::BlockSize(size_t bytes) const {
  const size_t size = bytes + kAlignment;
  if (!source_.worth_caching) return size;
  const size_t step = std::max(std::bit_floor(size) / 8, kSmallestCachedBlock);
  return (size + step - 1) / step * step;
}

CachingAllocator::Block CachingAllocator::Take(size_t size) {
  const std::lock_guard lock(mutex_);
  Block block{nullptr, size};
  const auto fit = cached_.lower_bound(size);
  if (fit != cached_.end() && fit->first <= size + size / 4) {
    block = {fit->second.memory, fit->first};
    cached_.erase(fit);
  } else {
    block.memory = Reserve(size);
  }
  stats_.allocated += block.size;
  stats_.peak_allocated = std::max(stats_.peak_allocated, stats_.allocated);
  return block;
}

void* CachingAllocator::Reserve(size_t size) {
  const size_t needed = stats_.allocated + size;
  PADDLE_ENFORCE_LE(needed, limit_,
                    errors::ResourceExhausted(
                        "cannot allocate %d bytes on %s: %d are in use, and the limit is %d", size,
                        place(), stats_.allocated, limit_));
  ShrinkTo(std::min(limit_, 2 * std::max(stats_.peak_allocated, needed)) - size);
  void* memory = nullptr;
  try {
    memory = source_.allocate(size);
  } catch (const EnforceNotMet&) {
    if (cached_.empty()) throw;
    ShrinkTo(0);
    memory = source_.allocate(size);
  }
  stats_.reserved += size;
  stats_.peak_reserved = std::max(stats_.peak_reserved, stats_.reserved);
  return memory;
}

void CachingAllocator::Give(Block block) {
  const std::lock_guard lock(mutex_);
  stats_.allocated -= block.size;
  if (source_.worth_caching && stats_.reserved <= limit_) {
    try {
      cached_.emplace(block.size, Cached{block.memory, ++clock_});
      return;
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it is freed instead.
    }
  }
  source_.free(block.memory, block.size);
  stats_.reserved -= block.size;
}

void CachingAllocator::ShrinkTo(size_t reserved) {
  while (stats_.reserved > reserved && !cached_.empty()) {
    const auto oldest = reserved <= stats_.allocated  // All must go, in any order.
                            ? cached_.begin()
                            : std::ranges::min_element(cached_, {}, [](const auto& entry) {
                                return entry.second.freed_at;
                              });
    source_.free(oldest->second.memory, oldest->first);
    stats_.reserved -= oldest->first;
    cached_.erase(oldest);
  }
}

MemoryStats CachingAllocator::stats() const {
  const std::lock_guard lock(mutex_);
  return stats_;
}

void CachingAllocator::ResetPeaks() {
  const std::lock_guard lock(mutex_);
  stats_.peak_allocated = stats_.allocated;
  stats_.peak_reserved = stats_.reserved;
}

void CachingAllocator::SetLimit(size_t bytes) {
  const std::lock_guard lock(mutex_);
  limit_ = bytes == 0 ? SIZE_MAX : bytes;
  ShrinkTo(limit_);
}

void CachingAllocator::EmptyCache() {
  const std::lock_guard lock(mutex_);
  ShrinkTo(0);
}

}  // namespace skiff::phi
