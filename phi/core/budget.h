// The time and memory that loading or running a model may take. A budget is in force on a thread,
// so that allocators and kernels obey it without its being passed to them.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <memory>

#include "skiff/phi/core/scoped_limits.h"

namespace skiff::phi {

class MemoryAccount;

// Serves one piece of work after another. Short of throwing, only its constructor allocates.
class Budget {
 public:
  // 0 is no limit. `held` bytes count against the memory limit from the start.
  Budget(size_t memory_limit, double timeout, size_t held = 0);

  // This thread's, or null.
  static const Budget* Current();

  // Work that is a part of other work ends no later than that must.
  void Start();
  // Returns whether the work was cancelled.
  bool Finish();
  // From any thread. Returns false, and changes nothing, unless work has started and not finished.
  bool Cancel();

  bool IsInterrupted() const;
  // Cancelled or ExecutionTimeout.
  [[noreturn]] void ThrowInterruption() const;

  // Null if there is no limit. Memory that outlives the budget keeps it alive.
  const std::shared_ptr<MemoryAccount>& account() const { return account_; }

 private:
  using Clock = std::chrono::steady_clock;
  enum class State { kIdle, kWorking, kCancelled };
  struct Deadline {
    std::chrono::duration<double> timeout{HUGE_VAL};
    Clock::time_point start = {};

    auto time() const { return start + timeout; }
  };

  std::shared_ptr<MemoryAccount> account_;
  std::chrono::duration<double> timeout_;
  Deadline deadline_;
  std::atomic<State> state_ = State::kIdle;
};

// While it lives, this thread works under `budget`, or under none if that is null.
class ScopedBudget {
 public:
  explicit ScopedBudget(const Budget* budget);
  ScopedBudget(const ScopedBudget&) = delete;
  ScopedBudget& operator=(const ScopedBudget&) = delete;
  ~ScopedBudget();

 private:
  const Budget* outer_;
};

// Calls CheckInterruption once in a while, from loops that are too tight to call it each time.
class InterruptionPoll {
 public:
  // In elements touched.
  static constexpr int64_t kInterval = 1 << 20;

  void Count(int64_t work) {
    if (work < left_) {
      left_ -= work;
      return;
    }
    left_ = kInterval;
    CheckInterruption();
  }

  // Calls `body(begin, end)` on ranges that cover [0, count), each a multiple of `unit` but the
  // last.
  template <typename Body>
  void InRanges(int64_t count, int64_t cost, int64_t unit, const Body& body) {
    const bool is_short = static_cast<double>(count) * static_cast<double>(cost) <= kInterval;
    const int64_t length = is_short ? count : (kInterval / cost / unit + 1) * unit;
    for (int64_t begin = 0; begin < count; begin += length) {
      Count(is_short ? count * cost : kInterval);
      body(begin, std::min(begin + length, count));
    }
  }

 private:
  int64_t left_ = kInterval;
};

}  // namespace skiff::phi
