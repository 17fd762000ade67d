#pragma once

#include <cstdint>

#include "skiff/phi/backends/cpu/cpu_context.h"

struct pthreadpool;

namespace skiff::phi {

// pthreadpool, with worker numbers and exceptions. The calling thread is one of the workers.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  void Run(int64_t count, const void* body, CPUContext::RangeFunction call);
  void Rest();

 private:
  int threads_;
  pthreadpool* pool_;
  bool spinning_ = false;
};

}  // namespace skiff::phi
