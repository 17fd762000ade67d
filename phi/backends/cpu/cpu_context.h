#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>

#include "skiff/phi/core/device_context.h"

namespace skiff::phi {
class ThreadPool;  // Outside the pragma, which would export it.
}  // namespace skiff::phi

#pragma GCC visibility push(default)
namespace skiff::phi {

class CPUContext : public DeviceContext {
 public:
  // 0 threads means one for each core that the process may use, and that is also the most.
  explicit CPUContext(int threads = 1);
  ~CPUContext() override;

  void Wait() const override {}
  void CopyBytes(std::byte* to, const std::byte* from, size_t size) const override;

  int threads() const { return threads_; }

  // Calls `body(begin, end)` on ranges that cover [0, count), and returns when all are done. `cost`
  // is roughly the elements that one item touches: a small job stays on the calling thread.
  // A body may take a third parameter, `int worker`, which is below threads() and differs between
  // calls that overlap. An exception from the body reaches the caller. Calls do not nest.
  template <typename Body>
  void ParallelFor(int64_t count, int64_t cost, const Body& body) const {
    Distribute(count, cost, &body, [](const void* erased, int64_t begin, int64_t end, int worker) {
      const Body& typed = *static_cast<const Body*>(erased);
      if constexpr (std::is_invocable_v<Body, int64_t, int64_t, int>) {
        typed(begin, end, worker);
      } else {
        typed(begin, end);
      }
    });
  }

  // Between jobs, workers spin so as to start the next at once. This puts them to sleep.
  void RestWorkers() const;

  // For the library's own use.
  using RangeFunction = void (*)(const void* body, int64_t begin, int64_t end, int worker);

 private:
  void Distribute(int64_t count, int64_t cost, const void* body, RangeFunction call) const;

  int threads_;
  mutable std::unique_ptr<ThreadPool> pool_;  // Made by the first job that is worth sharing.
};

}  // namespace skiff::phi
#pragma GCC visibility pop
