// A child of fork has its parent's memory, and of its threads only the one that forked. So it must
// inherit no lock that another thread held, and must never wait for those threads.
#pragma once

namespace skiff::phi {

// Between these, another thread's fork waits. They nest.
void HoldOffFork();
void AllowFork();

// For what the whole process shares: a child finds it unlocked, and what it guards whole. Hold it
// briefly, and never while waiting for another thread.
template <typename Mutex>
class ForkSafe {
 public:
  void lock() {
    HoldOffFork();
    mutex_.lock();
  }
  void unlock() {
    mutex_.unlock();
    AllowFork();
  }

 private:
  Mutex mutex_;
};

// The process in which an object was made. Unlike a pid, it takes no system call to compare.
class HomeProcess {
 public:
  HomeProcess();

  // True in a child, where the object's threads are gone.
  bool IsAnother() const;

 private:
  int generation_;
};

}  // namespace skiff::phi
