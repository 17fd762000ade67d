// Products and convolutions on one thread, each as a model of one operator, so that they are packed
// and tiled as in any model.

#include "benchmarks/measure.h"
#include "skiff/framework/builder/program_builder.h"
#include "skiff/framework/inference/predictor.h"

namespace skiff::benchmarks {
namespace {

using framework::StepEvent;
using Ints = std::vector<int>;

// Times the operator's own step, and not the changes of layout around it.
void TimeOperator(benchmark::State& state, const std::string& type, const phi::DDim& input,
                  const phi::DDim& filter, framework::AttributeMap attrs = {}) {
  framework::ProgramBuilder builder;
  const std::string x = builder.Data("x", input);
  const std::string w = builder.Parameter("w", RandomTensor(filter));
  builder.Fetch(builder.Op(type, {{"Input", {x}}, {"Filter", {w}}}, std::move(attrs)));
  Config config;
  config.SetCpuMathLibraryNumThreads(1);
  Predictor predictor(builder.TakeModel(), config);
  predictor.GetInputHandle(x)->CopyFrom(RandomTensor(input));
  predictor.Run();

  const std::vector<framework::StepInfo> steps = predictor.Steps();
  Work work;
  predictor.SetProfiler([&](const StepEvent& event) {
    if (event.phase != StepEvent::Phase::kRun || steps[event.step].type != type) return;
    const double seconds = std::chrono::duration<double>(event.duration).count();
    state.SetIterationTime(seconds);
    work = {work.seconds + seconds, work.flops + event.flops, work.bytes + event.bytes};
  });
  while (state.KeepRunning()) predictor.Run();
  Report(work, &state);
}

// A square image, padded so that stride 1 keeps its size.
void TimeConv(benchmark::State& state, int64_t side, int64_t in, int64_t out, int64_t window,
              int64_t stride, int64_t groups) {
  TimeOperator(state, "fused_conv2d", {1, in, side, side}, {out, in / groups, window, window},
               {{"groups", static_cast<int>(groups)},
                {"strides", Ints(2, static_cast<int>(stride))},
                {"paddings", Ints(2, static_cast<int>(window / 2))}});
}

void Product(benchmark::State& state) {
  TimeOperator(state, "fused_linear", {state.range(0), state.range(1)},
               {state.range(1), state.range(2)});
}
BENCHMARK(Product)
    ->UseManualTime()
    ->ArgNames({"m", "k", "n"})
    ->Args({48, 128, 48})  // A few register tiles, all in L1.
    ->Args({47, 127, 49})  // The same with a tail on every side.
    ->Args({128, 384, 1536})
    ->Args({128, 1536, 384})
    ->Args({240, 120, 6625})
    ->Args({1, 1280, 1000});

void Pointwise(benchmark::State& state) {
  TimeConv(state, state.range(0), state.range(1), state.range(2), 1, 1, 1);
}
BENCHMARK(Pointwise)
    ->UseManualTime()
    ->ArgNames({"side", "in", "out"})
    ->Args({160, 16, 32})
    ->Args({56, 64, 256})
    ->Args({40, 192, 192})
    ->Args({7, 2048, 512})
    ->Args({80, 96, 18})
    ->Args({37, 42, 91});

void Depthwise(benchmark::State& state) {
  const int64_t channels = state.range(1);
  TimeConv(state, state.range(0), channels, channels, state.range(2), state.range(3), channels);
}
BENCHMARK(Depthwise)
    ->UseManualTime()
    ->ArgNames({"side", "channels", "window", "stride"})
    ->Args({320, 32, 3, 1})
    ->Args({28, 96, 3, 1})
    ->Args({112, 64, 3, 2})
    ->Args({40, 192, 5, 1})
    ->Args({19, 58, 5, 2});

// Sizes at which the kernel chooses Winograd's method. The arithmetic is counted as if it were
// direct, so the share of the peak may pass 100%.
void Winograd(benchmark::State& state) {
  TimeConv(state, state.range(0), state.range(1), state.range(2), 3, 1, 1);
}
BENCHMARK(Winograd)
    ->UseManualTime()
    ->ArgNames({"side", "in", "out"})
    ->Args({160, 96, 24})
    ->Args({56, 64, 64})
    ->Args({14, 256, 256})
    ->Args({33, 35, 51});

void Strided(benchmark::State& state) {
  TimeConv(state, state.range(0), state.range(1), state.range(2), state.range(3), 2, 1);
}
BENCHMARK(Strided)
    ->UseManualTime()
    ->ArgNames({"side", "in", "out", "window"})
    ->Args({640, 3, 16, 3})
    ->Args({224, 3, 64, 7})
    ->Args({56, 128, 128, 3});

}  // namespace
}  // namespace skiff::benchmarks
