// AddressSanitizer watches the ends of allocations, and the arena and the scratch stack each keep
// many tensors in one. This tells it which bytes of those a kernel may touch. In any other build it
// is nothing.
#pragma once

#include <cstddef>

#include "skiff/phi/core/allocator.h"

#if defined(__SANITIZE_ADDRESS__)
#define SKIFF_HAS_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SKIFF_HAS_ADDRESS_SANITIZER
#endif
#endif

#ifdef SKIFF_HAS_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace skiff::phi {

#ifdef SKIFF_HAS_ADDRESS_SANITIZER
// Left free after each tensor: the bytes that may be read, and as many that may not.
inline constexpr size_t kRedZone = 2 * kAlignment;
inline void Poison(const void* memory, size_t bytes) { ASAN_POISON_MEMORY_REGION(memory, bytes); }
inline void Unpoison(const void* memory, size_t bytes) {
  ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
}
#else
inline constexpr size_t kRedZone = 0;
inline void Poison(const void* /*memory*/, size_t /*bytes*/) {}
inline void Unpoison(const void* /*memory*/, size_t /*bytes*/) {}
#endif

// Of these bytes, only the first `usable` may be touched.
inline void PoisonBeyond(const void* memory, size_t usable, size_t bytes) {
  Unpoison(memory, usable);
  Poison(static_cast<const std::byte*>(memory) + usable, bytes - usable);
}

// Only the host's memory can be poisoned.
inline size_t RedZoneOn(Place place) { return kRedZone != 0 && place == CPUPlace() ? kRedZone : 0; }

}  // namespace skiff::phi
