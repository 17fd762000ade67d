// Ends work that has been cancelled or has taken too long. The work itself asks, between its parts.
#pragma once

#include <atomic>
#include <chrono>

namespace skiff::phi {

// Serves one piece of work after another. Nothing in it locks or allocates, short of throwing.
class Interruption {
 public:
  // 0 seconds is no limit.
  explicit Interruption(double timeout);

  void Start();
  // Returns whether the work was cancelled.
  bool Finish() { return state_.exchange(State::kIdle) == State::kCancelled; }
  // From any thread. Returns false, and changes nothing, unless work has started and not finished.
  bool Cancel();

  // Throws Cancelled or ExecutionTimeout.
  void Check() const;

 private:
  enum class State { kIdle, kWorking, kCancelled };

  std::chrono::duration<double> timeout_;
  std::chrono::steady_clock::time_point started_;
  std::atomic<State> state_ = State::kIdle;
};

// While it lives, this thread's work is subject to `interruption`, which may be null.
class ScopedInterruption {
 public:
  explicit ScopedInterruption(const Interruption* interruption);
  ScopedInterruption(const ScopedInterruption&) = delete;
  ScopedInterruption& operator=(const ScopedInterruption&) = delete;
  ~ScopedInterruption();

  // For a thread that hands its work to another.
  static const Interruption* Current();

 private:
  const Interruption* outer_;
};

// Throws if this thread's work must end. It costs nanoseconds.
void CheckInterruption();

}  // namespace skiff::phi
