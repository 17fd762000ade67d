#pragma once

#include <cstddef>
#include <memory>

#pragma GCC visibility push(default)
namespace skiff::phi {

// While it lives, what this thread does in Skiff, such as LoadModel or an eager call, fails with
// ResourceExhausted before it holds more than `memory_limit` bytes, and with ExecutionTimeout once
// `timeout` seconds have passed. 0 is no limit. A predictor has a memory limit of its own.
class ScopedLimits {
 public:
  ScopedLimits(size_t memory_limit, double timeout);
  ~ScopedLimits();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

// Throws if this thread's work has been cancelled or has timed out. It costs nanoseconds.
// ParallelFor calls it between items, so a kernel needs it only if one item may take very long.
void CheckInterruption();

}  // namespace skiff::phi
#pragma GCC visibility pop
