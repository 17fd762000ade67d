#include "skiff/phi/backends/cpu/cpu_context.h"

#include <algorithm>
#include <cstring>

#include "skiff/phi/backends/cpu/cpu_info.h"
#include "skiff/phi/backends/cpu/thread_pool.h"

namespace skiff::phi {
namespace {

// Handing out a job takes about as long as touching this many elements.
constexpr double kSmallestSharedJob = 32768;

int CapThreads(int threads) {
  if (threads == 1) return 1;  // Without asking the system, since such contexts are made freely.
  return threads == 0 ? DefaultThreads() : std::min(threads, UsableCores());
}

}  // namespace

CPUContext::CPUContext(int threads)
    : DeviceContext(HostAllocator()), threads_(CapThreads(threads)) {
  PADDLE_ENFORCE_GE(threads, 0, errors::InvalidArgument("cannot run on %d threads", threads));
}

CPUContext::~CPUContext() = default;

void CPUContext::CopyBytes(std::byte* to, const std::byte* from, size_t size) const {
  if (to != from) std::memcpy(to, from, size);
}

void CPUContext::Distribute(int64_t count, int64_t cost, const void* body,
                            RangeFunction call) const {
  if (count <= 0) return;
  const double work = static_cast<double>(count) * static_cast<double>(cost);
  if (threads_ == 1 || count == 1 || work < kSmallestSharedJob) {
    call(body, 0, count, 0);
    return;
  }
  if (!pool_) pool_ = std::make_unique<ThreadPool>(threads_);
  pool_->Run(count, body, call);
}

void CPUContext::RestWorkers() const {
  if (pool_) pool_->Rest();
}

}  // namespace skiff::phi
