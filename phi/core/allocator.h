#pragma once

#include <cstddef>
#include <memory>

#include "skiff/phi/common/place.h"

namespace skiff::phi {

// All tensor and scratch memory starts on a cache line, and is followed by this many bytes that
// may be read but not written. A vector kernel can therefore load its last, partial vector whole.
inline constexpr size_t kAlignment = 64;

class Allocator {
 public:
  virtual ~Allocator() = default;
  virtual Place place() const = 0;
  // Never null, even for 0 bytes. Throws ResourceExhausted.
  virtual std::shared_ptr<void> Allocate(size_t bytes) = 0;
};

Allocator& HostAllocator();

}  // namespace skiff::phi
