#pragma once

#include <cstddef>
#include <memory>

#include "skiff/phi/common/place.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// All tensor and scratch memory starts on a cache line, and is followed by this many bytes that
// may be read but not written. A vector kernel can therefore load its last, partial vector whole.
inline constexpr size_t kAlignment = 64;

// In bytes.
struct MemoryStats {
  size_t allocated = 0;  // In use.
  size_t reserved = 0;   // In use, or kept for the next request.
  size_t peak_allocated = 0;
  size_t peak_reserved = 0;
};

// The memory of one place. It is safe to use from any thread.
class Allocator {
 public:
  explicit Allocator(Place place) : place_(place) {}
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  virtual ~Allocator() = default;

  Place place() const { return place_; }
  // Never null, even for 0 bytes. Throws ResourceExhausted. Freed memory may be handed out again at
  // once, so it must be held until all work that is queued on it has ended.
  virtual std::shared_ptr<void> Allocate(size_t bytes) = 0;

  virtual MemoryStats stats() const = 0;
  virtual void ResetPeaks() = 0;
  // From now on, no request may take `reserved` above this. 0 lifts the limit.
  virtual void SetLimit(size_t bytes) = 0;
  // Gives back all that is reserved and not in use.
  virtual void EmptyCache() = 0;

 private:
  Place place_;
};

Allocator& HostAllocator();
// Throws Unavailable if there is no such device.
Allocator& GetAllocator(Place place);

}  // namespace skiff::phi
#pragma GCC visibility pop
