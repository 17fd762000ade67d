#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <vector>

#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/common/fork.h"

struct pthreadpool;

namespace skiff::phi {

// pthreadpool, with worker numbers and exceptions. The calling thread is one of the workers. In a
// child of fork, it starts new threads.
class ThreadPool {
 public:
  // Of the ranges in one worker's part of a job.
  struct alignas(kAlignment) Claims {
    std::atomic<int> taken;
    std::atomic<int> stolen;
  };

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  void Run(int64_t count, const void* body, CPUContext::RangeFunction call);
  void Rest();

 private:
  using Clock = std::chrono::steady_clock;

  void StartWorkers();
  void NoteWait(Clock::time_point work_ended);

  int threads_;
  std::vector<Claims> claims_;
  pthreadpool* pool_ = nullptr;
  HomeProcess home_;  // Elsewhere, to use pool_ or even to destroy it would hang.
  bool spinning_ = false;
  int stall_score_ = 0;
  Clock::time_point alone_until_ = {};
};

}  // namespace skiff::phi
