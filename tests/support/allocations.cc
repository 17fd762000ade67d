#include "tests/support/allocations.h"

#include <atomic>
#include <cstdlib>
#include <new>

namespace {

std::atomic<int64_t> allocations = 0;
thread_local int64_t successes_left = -1;  // Negative once there is no failure to come.

}  // namespace

void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  allocations.fetch_add(1, std::memory_order_relaxed);
  const bool fails = successes_left == 0;
  if (successes_left >= 0) --successes_left;
  return fails ? nullptr : std::malloc(size == 0 ? 1 : size);
}

void* operator new(size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }

namespace skiff::testing {

int64_t AllocationsSoFar() { return allocations; }

FailingAllocation::FailingAllocation(int64_t successes) { successes_left = successes; }

FailingAllocation::~FailingAllocation() { successes_left = -1; }

bool FailingAllocation::HasFailed() { return successes_left < 0; }

}  // namespace skiff::testing
