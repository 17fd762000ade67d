#include "skiff/phi/backends/cpu/thread_pool.h"

#include <pthreadpool.h>

#include <algorithm>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include "skiff/phi/backends/cpu/denormals.h"
#include "skiff/phi/common/signals.h"
#include "skiff/phi/core/budget.h"

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace skiff::phi {
namespace {

// ThreadSanitizer cannot see how pthreadpool orders a job's start and end, so it is told.
#ifdef __SANITIZE_THREAD__
void HandOver(void* job) { __tsan_release(job); }
void TakeOver(void* job) { __tsan_acquire(job); }
#else
void HandOver(void* /*job*/) {}
void TakeOver(void* /*job*/) {}
#endif

// Each worker's part of a job is cut again, so that a slow or interrupted core can be helped.
constexpr int64_t kRangesPerWorker = 4;

// A job ends only when every worker has seen it, so one that has no core costs each job a whole
// time slice. Once that happens in most jobs, the caller works alone for a while.
constexpr std::chrono::microseconds kStall(500);
constexpr int kMostStalls = 3;  // Each job that does not stall takes one back.
constexpr std::chrono::milliseconds kTimeAlone(200);

struct Job {
  const void* body;
  CPUContext::RangeFunction call;
  int64_t count;
  int64_t threads;
  ThreadPool::Claims* claims;
  const Budget* budget = Budget::Current();
  std::atomic<std::chrono::steady_clock::time_point> work_ended = {};
  std::atomic<bool> failed = false;
  std::exception_ptr error = nullptr;
};

// Runs the ranges of one worker's part that nobody has taken: its owner from the front, and others
// from the back. The owner so stays on the data that it wrote in the step before. Returns whether
// there were any.
bool TakeRanges(Job& job, int64_t owner, int worker) {
  ThreadPool::Claims& claims = job.claims[owner];
  const int64_t ranges = job.threads * kRangesPerWorker;
  int64_t next = 0;
  for (; claims.taken.load(std::memory_order_relaxed) < kRangesPerWorker &&
         claims.taken.fetch_add(1, std::memory_order_relaxed) < kRangesPerWorker;
       ++next) {
    const int64_t index =
        owner == worker
            ? next
            : kRangesPerWorker - 1 - claims.stolen.fetch_add(1, std::memory_order_relaxed);
    const int64_t range = owner * kRangesPerWorker + index;
    const int64_t begin = job.count * range / ranges;
    const int64_t end = job.count * (range + 1) / ranges;
    if (begin < end) job.call(job.body, begin, end, worker);
  }
  return next > 0;
}

// pthreadpool does not tell a task its thread, so there is one task for each worker number. It
// gives each thread the task of its own number, unless another is done first.
void Work(void* erased, size_t worker) {
  TakeOver(erased);
  Job& job = *static_cast<Job*>(erased);
  try {
    const ScopedBudget scope(job.budget);
    bool has_worked = false;
    for (int64_t i = 0; i < job.threads; ++i) {
      has_worked |= TakeRanges(job, (static_cast<int64_t>(worker) + i) % job.threads,
                               static_cast<int>(worker));
    }
    if (has_worked)
      job.work_ended.store(std::chrono::steady_clock::now(), std::memory_order_relaxed);
  } catch (...) {
    if (!job.failed.exchange(true)) job.error = std::current_exception();
  }
  HandOver(erased);
}

// pthreadpool would wait for ever for a worker that the system has refused, as under a container's
// limit on tasks. So as many are tried first.
bool CanStart(int threads) try {
  std::mutex gate;
  std::vector<std::jthread> trials;
  const std::lock_guard closed(gate);  // So that all exist at once.
  while (std::ssize(trials) < threads)
    trials.emplace_back([&] { const std::lock_guard pass(gate); });
  return true;
} catch (const std::system_error&) {
  return false;
}

}  // namespace

ThreadPool::ThreadPool(int threads) : threads_(threads), claims_(threads) { StartWorkers(); }

ThreadPool::~ThreadPool() {
  if (!home_.IsAnother()) pthreadpool_destroy(pool_);
}

void ThreadPool::StartWorkers() {
  const ScopedBlockSignals block;
  pthreadpool* pool = CanStart(threads_ - 1) ? pthreadpool_create(threads_) : nullptr;
  PADDLE_ENFORCE_NOT_NULL(pool, errors::ResourceExhausted("cannot start %d threads", threads_));
  pool_ = pool;
  home_ = {};
  spinning_ = false;
}

void ThreadPool::Run(int64_t count, const void* body, CPUContext::RangeFunction call) {
  if (home_.IsAnother()) StartWorkers();
  for (Claims& claims : claims_) {
    claims.taken.store(0, std::memory_order_relaxed);
    claims.stolen.store(0, std::memory_order_relaxed);
  }
  Job job{body, call, count, threads_, claims_.data()};
  if (!spinning_ && Clock::now() < alone_until_) {
    Work(&job, 0);  // In the same ranges, so that the results are the same.
  } else {
    HandOver(&job);
    pthreadpool_parallelize_1d(pool_, Work, &job, threads_,
                               FlushesDenormals() ? PTHREADPOOL_FLAG_DISABLE_DENORMALS : 0);
    TakeOver(&job);
    spinning_ = true;
    if (!job.error) NoteWait(job.work_ended);
  }
  if (job.error) std::rethrow_exception(job.error);
}

void ThreadPool::NoteWait(Clock::time_point work_ended) {
  stall_score_ = std::max(stall_score_ + (Clock::now() - work_ended > kStall ? 1 : -1), 0);
  if (stall_score_ < kMostStalls) return;
  Rest();
  stall_score_ = 0;
  alone_until_ = Clock::now() + kTimeAlone;
}

void ThreadPool::Rest() {
  if (!spinning_ || home_.IsAnother()) return;
  // Workers spin for tens of milliseconds after a job, unless that job asks them to yield.
  pthreadpool_parallelize_1d(
      pool_, [](void*, size_t) {}, nullptr, threads_, PTHREADPOOL_FLAG_YIELD_WORKERS);
  spinning_ = false;
}

}  // namespace skiff::phi
