// Runs the microbenchmarks or, given a model, compares two clones on two threads with one.

#include <benchmark/benchmark.h>

#include <cstdio>
#include <cstdlib>
#include <future>

#include "benchmarks/fma_peak.h"
#include "tools/workload.h"

namespace skiff::benchmarks {
namespace {

double RunsPerSecond(tools::Workload* workload) {
  constexpr double kSeconds = 0.5;
  double runs = 0;
  double milliseconds = 0;
  workload->Repeat(kSeconds, [&](double taken) {
    ++runs;
    milliseconds += taken;
  });
  return 1000 * runs / milliseconds;
}

// One and two take turns, so that both meet the same changes in the machine's speed.
void Clones(benchmark::State& state, const tools::Arguments& arguments) {
  Config config(arguments.operand);
  config.SetCpuMathLibraryNumThreads(1);
  Predictor predictor(config);
  const std::unique_ptr<Predictor> clone = predictor.Clone();
  tools::Workload first(&predictor, arguments);
  tools::Workload second(clone.get(), arguments);
  first.Time(0);
  second.Time(0);

  double alone = 0;
  double together = 0;
  while (state.KeepRunning()) {
    alone += RunsPerSecond(&first);
    std::future<double> other = std::async(std::launch::async, RunsPerSecond, &second);
    together += RunsPerSecond(&first);
    together += other.get();
  }
  state.counters["one,runs/s"] = {alone, benchmark::Counter::kAvgIterations};
  state.counters["two,runs/s"] = {together, benchmark::Counter::kAvgIterations};
  state.counters["ratio"] = together / alone;
}

// `words` are those that Google Benchmark did not take: none, or MODEL [NAME=SHAPE...].
void Run(const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    PADDLE_ENFORCE(!word.starts_with("-"),
                   phi::errors::InvalidArgument("there is no flag %s", word));
  }
  if (words.empty()) {
    const FmaPeak& peak = MeasuredFmaPeak();
    benchmark::AddCustomContext(
        "FMA peak",
        phi::Format("%s GFLOP/s with %s", tools::Fixed(peak.gflops, 1), peak.instruction_set));
    benchmark::RunSpecifiedBenchmarks();
    return;
  }
  tools::Arguments arguments;
  arguments.operand = words[0];
  arguments.flags[tools::kShape.name].assign(words.begin() + 1, words.end());
  benchmark::ClearRegisteredBenchmarks();
  benchmark::RegisterBenchmark("Clones", Clones, arguments)
      ->Iterations(5)
      ->Unit(benchmark::kMillisecond);
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace skiff::benchmarks

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  try {
    skiff::benchmarks::Run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "skiff_benchmarks: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
