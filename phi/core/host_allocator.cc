#include <sys/mman.h>

#include <cstdlib>
#include <utility>

#include "skiff/phi/common/enforce.h"
#include "skiff/phi/core/caching_allocator.h"

namespace skiff::phi {
namespace {

// Larger blocks are mapped on their own, so that freeing one returns it to the system. Left to
// malloc, an arena that grows with its inputs would leave each of its earlier sizes behind.
constexpr size_t kMappedBytes = size_t{128} << 10;

// The last mapping to be freed, which the next is made from by resizing. Fresh pages have to be
// faulted in and cleared, which is most of the time that Prepare would take to replace each weight
// by its folded and then its packed form. Only the allocator touches it, under its lock.
struct {
  void* memory = nullptr;
  size_t bytes = 0;
} spare;
constexpr size_t kLargestSpare = size_t{16} << 20;

void* Map(size_t bytes) {
  if (spare.memory != nullptr) {
    void* memory = mremap(spare.memory, spare.bytes, bytes, MREMAP_MAYMOVE);
    if (memory != MAP_FAILED) spare = {};
    return memory;
  }
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  // Only a hint: fewer faults and TLB misses.
  if (memory != MAP_FAILED) madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

void* AllocateOnHost(size_t bytes) {
  void* memory = nullptr;
  if (bytes < kMappedBytes) {
    if (posix_memalign(&memory, kAlignment, bytes) == 0) return memory;
  } else if (memory = Map(bytes); memory != MAP_FAILED) {
    return memory;
  }
  PADDLE_THROW(errors::ResourceExhausted("cannot allocate %d bytes of host memory", bytes));
}

void FreeOnHost(void* memory, size_t bytes) {
  if (bytes < kMappedBytes) return std::free(memory);
  if (bytes <= kLargestSpare && bytes > spare.bytes) {
    std::swap(memory, spare.memory);
    std::swap(bytes, spare.bytes);
  }
  if (memory != nullptr) munmap(memory, bytes);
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
