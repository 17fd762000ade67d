#include <sys/mman.h>

#include <cstdlib>

#include "skiff/phi/common/enforce.h"
#include "skiff/phi/core/caching_allocator.h"

namespace skiff::phi {
namespace {

// Larger blocks are mapped on their own, so that freeing one returns it to the system. Left to
// malloc, an arena that grows with its inputs would leave each of its earlier sizes behind.
constexpr size_t kMappedBytes = size_t{128} << 10;

void* AllocateOnHost(size_t bytes) {
  void* memory = nullptr;
  if (bytes < kMappedBytes) {
    if (posix_memalign(&memory, kAlignment, bytes) == 0) return memory;
  } else {
    memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED) {
      madvise(memory, bytes, MADV_HUGEPAGE);  // Only a hint: fewer faults and TLB misses.
      return memory;
    }
  }
  PADDLE_THROW(errors::ResourceExhausted("cannot allocate %d bytes of host memory", bytes));
}

void FreeOnHost(void* memory, size_t bytes) {
  bytes < kMappedBytes ? std::free(memory) : void(munmap(memory, bytes));
}

}  // namespace

Allocator& HostAllocator() {
  // malloc is the cache of small blocks, and to keep large ones would be to hold each weight beside
  // its packed copy. Never destroyed, so that a tensor in a static object can outlive it.
  static auto* allocator =
      new CachingAllocator(CPUPlace(), {AllocateOnHost, FreeOnHost, /*worth_caching=*/false});
  return *allocator;
}

}  // namespace skiff::phi
