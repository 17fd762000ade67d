#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>

#include "skiff/phi/common/fork.h"
#include "skiff/phi/core/allocator.h"

namespace skiff::phi {

// Keeps freed blocks for later requests, since a device's own allocation is slow and its freeing
// may wait for the whole device. It never reserves more than twice the most that was in use at
// once, however many sizes it has seen. It must outlive all that it hands out.
class CachingAllocator final : public Allocator {
 public:
  // Where blocks come from.
  struct Source {
    std::function<void*(size_t bytes)> allocate;  // Throws ResourceExhausted.
    std::function<void(void* memory, size_t bytes)> free;
    bool worth_caching = true;
  };

  CachingAllocator(Place place, Source source) : Allocator(place), source_(std::move(source)) {}
  ~CachingAllocator() override { EmptyCache(); }

  std::shared_ptr<void> Allocate(size_t bytes) override;
  MemoryStats stats() const override;
  void ResetPeaks() override;
  void SetLimit(size_t bytes) override;
  void EmptyCache() override;

 private:
  struct Block {
    void* memory;
    size_t size;
  };
  struct Cached {
    void* memory;
    uint64_t freed_at;
  };

  size_t BlockSize(size_t bytes) const;
  Block Take(size_t size);
  void* Reserve(size_t size);
  void Give(Block block);
  // Frees cached blocks, the longest unused first, until `reserved` is at most that or none is
  // left.
  void ShrinkTo(size_t reserved);

  Source source_;
  mutable ForkSafe<std::mutex> mutex_;
  std::multimap<size_t, Cached> cached_;  // By size.
  uint64_t clock_ = 0;
  MemoryStats stats_;
  size_t limit_ = SIZE_MAX;
};

}  // namespace skiff::phi
