#include "skiff/phi/core/allocator.h"

#include <sys/mman.h>

#include <cstdlib>

#include "skiff/phi/common/enforce.h"

namespace skiff::phi {
namespace {

// Larger blocks are mapped on their own, so that freeing one returns it to the system. Left to
// malloc, an arena that grows with its inputs would leave each of its earlier sizes behind.
constexpr size_t kMappedBytes = size_t{128} << 10;

class SystemAllocator : public Allocator {
 public:
  Place place() const override { return CPUPlace(); }

  std::shared_ptr<void> Allocate(size_t bytes) override {
    const size_t size = bytes + kAlignment;
    void* memory = nullptr;
    if (bytes < kMappedBytes) {
      if (posix_memalign(&memory, kAlignment, size) == 0) return {memory, std::free};
    } else if (size > bytes) {
      memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (memory != MAP_FAILED) {
        madvise(memory, size, MADV_HUGEPAGE);  // Only a hint: fewer faults and TLB misses.
        return {memory, [size](void* mapped) { munmap(mapped, size); }};
      }
    }
    PADDLE_THROW(errors::ResourceExhausted("cannot allocate %d bytes of host memory", bytes));
  }
};

}  // namespace

Allocator& HostAllocator() {
  static SystemAllocator allocator;
  return allocator;
}

}  // namespace skiff::phi
