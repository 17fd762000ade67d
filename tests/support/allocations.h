// The tests' own operator new, which counts its calls and can be made to fail.
#pragma once

#include <cstdint>

namespace skiff::testing {

// On all threads.
int64_t AllocationsSoFar();

// While it lives, this thread's operator new fails once, after so many calls have succeeded.
class FailingAllocation {
 public:
  explicit FailingAllocation(int64_t successes);
  FailingAllocation(const FailingAllocation&) = delete;
  FailingAllocation& operator=(const FailingAllocation&) = delete;
  ~FailingAllocation();

  static bool HasFailed();
};

}  // namespace skiff::testing
