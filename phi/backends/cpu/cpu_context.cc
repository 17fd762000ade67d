#include "skiff/phi/backends/cpu/cpu_context.h"

#include <algorithm>
#include <cstring>

#include "skiff/phi/backends/cpu/cpu_info.h"
#include "skiff/phi/backends/cpu/thread_pool.h"
#include "skiff/phi/core/budget.h"

namespace skiff::phi {
namespace {

// Handing out a job takes about as long as touching this many elements.
constexpr double kSmallestSharedJob = 32768;

// So many take about a tenth of a second, which is how soon a job hears of a cancel or a timeout.
constexpr int64_t kLongestChunk = 1 << 27;

// A job's body, cut into chunks whether or not anything may interrupt it.
struct Chunked {
  const void* body;
  CPUContext::RangeFunction call;
  int64_t items;

  static void Call(const void* erased, int64_t begin, int64_t end, int worker) {
    const auto& [body, call, items] = *static_cast<const Chunked*>(erased);
    for (; begin < end; begin += items) {
      CheckInterruption();
      call(body, begin, std::min(begin + items, end), worker);
    }
  }
};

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
  CheckInterruption();
  Chunked chunked{body, call, 0};
  if (work > kLongestChunk) {
    chunked.items = CeilDiv(kLongestChunk, std::min(cost, kLongestChunk));
    body = &chunked;
    call = Chunked::Call;
  }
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
