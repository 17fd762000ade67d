#include "skiff/phi/backends/cpu/thread_pool.h"

#include <pthreadpool.h>

#include <algorithm>
#include <atomic>
#include <exception>

namespace skiff::phi {
namespace {

// More ranges than workers, so that a slow or interrupted core does not hold up the rest.
constexpr int64_t kRangesPerWorker = 4;

struct Job {
  const void* body;
  CPUContext::RangeFunction call;
  int64_t count;
  int64_t ranges;
  std::atomic<int64_t> next_range = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr error = nullptr;
};

// pthreadpool does not tell a task its thread, so there is one task for each worker number, and the
// tasks share out the ranges.
void Work(void* erased, size_t worker) {
  Job& job = *static_cast<Job*>(erased);
  try {
    for (int64_t range = job.next_range++; range < job.ranges; range = job.next_range++) {
      job.call(job.body, job.count * range / job.ranges, job.count * (range + 1) / job.ranges,
               static_cast<int>(worker));
    }
  } catch (...) {
    if (!job.failed.exchange(true)) job.error = std::current_exception();
  }
}

}  // namespace

ThreadPool::ThreadPool(int threads) : threads_(threads), pool_(pthreadpool_create(threads)) {
  PADDLE_ENFORCE_NOT_NULL(pool_, errors::ResourceExhausted("cannot start %d threads", threads));
}

ThreadPool::~ThreadPool() { pthreadpool_destroy(pool_); }

void ThreadPool::Run(int64_t count, const void* body, CPUContext::RangeFunction call) {
  Job job{body, call, count, std::min(count, threads_ * kRangesPerWorker)};
  pthreadpool_parallelize_1d(pool_, Work, &job, threads_, /*flags=*/0);
  spinning_ = true;
  if (job.error) std::rethrow_exception(job.error);
}

void ThreadPool::Rest() {
  if (!spinning_) return;
  // Workers spin for tens of milliseconds after a job, unless that job asks them to yield.
  pthreadpool_parallelize_1d(
      pool_, [](void*, size_t) {}, nullptr, threads_, PTHREADPOOL_FLAG_YIELD_WORKERS);
  spinning_ = false;
}

}  // namespace skiff::phi
