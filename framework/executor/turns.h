#pragma once

#include <atomic>

#include "skiff/phi/common/enforce.h"

namespace skiff::framework {

// A readers' and writer's lock that throws where another would wait. Two threads in one predictor
// are a mistake of their program, which waiting would only hide: each would get the other's answer.
class Turns {
 public:
  // NOLINTBEGIN(readability-identifier-naming): for std::lock_guard and std::shared_lock.
  void lock() {
    int free = 0;
    if (!readers_.compare_exchange_strong(free, kWriter)) Refuse();
  }
  void unlock() { readers_ = 0; }

  void lock_shared() {
    int readers = readers_;
    do {
      if (readers == kWriter) Refuse();
    } while (!readers_.compare_exchange_weak(readers, readers + 1));
  }
  void unlock_shared() { --readers_; }
  // NOLINTEND(readability-identifier-naming)

  [[noreturn]] static void Refuse() {
    PADDLE_THROW(phi::errors::PreconditionNotMet(
        "the predictor is already running or in use; Clone it to use it from another thread"));
  }

 private:
  static constexpr int kWriter = -1;

  std::atomic<int> readers_ = 0;
};

}  // namespace skiff::framework
