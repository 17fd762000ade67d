// What it costs to hand a job to the workers and wait for them. The job itself is empty.

#include <benchmark/benchmark.h>

#include <chrono>
#include <thread>

#include "skiff/phi/backends/cpu/cpu_context.h"

namespace skiff::benchmarks {
namespace {

void Dispatch(const phi::CPUContext& dev_ctx) {
  constexpr int64_t kWorthSharing = 1 << 20;
  dev_ctx.ParallelFor(dev_ctx.threads(), kWorthSharing,
                      [](int64_t begin, int64_t /*end*/) { benchmark::DoNotOptimize(begin); });
}

// As between the steps of a run. With one thread, the job stays on the caller.
void ParallelFor(benchmark::State& state) {
  const phi::CPUContext dev_ctx(static_cast<int>(state.range(0)));
  Dispatch(dev_ctx);  // Starts the threads.
  while (state.KeepRunning()) Dispatch(dev_ctx);
}
BENCHMARK(ParallelFor)->UseRealTime()->ArgName("threads")->Arg(1)->Arg(2);

// As at the start of a run.
void ParallelForAfterRest(benchmark::State& state) {
  const phi::CPUContext dev_ctx(static_cast<int>(state.range(0)));
  Dispatch(dev_ctx);
  while (state.KeepRunning()) {
    dev_ctx.RestWorkers();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const auto start = std::chrono::steady_clock::now();
    Dispatch(dev_ctx);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    state.SetIterationTime(taken.count());
  }
}
BENCHMARK(ParallelForAfterRest)->UseManualTime()->Iterations(500)->ArgName("threads")->Arg(2);

}  // namespace
}  // namespace skiff::benchmarks
