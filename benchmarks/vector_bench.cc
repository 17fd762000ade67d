// The vector routines, called directly. They count flops as `skiff profile` does.

#include <chrono>

#include "benchmarks/measure.h"
#include "skiff/phi/kernels/cpu/simd/activation.h"
#include "skiff/phi/kernels/cpu/simd/norm.h"
#include "skiff/phi/kernels/cpu/simd/softmax.h"

namespace skiff::benchmarks {
namespace {

namespace simd = phi::simd;
using enum phi::Activation::Kind;

// Times `routine(x, out)` on `count` elements.
template <typename Routine>
void TimeRoutine(benchmark::State& state, int64_t count, int flops_each, const Routine& routine) {
  const phi::DenseTensor x = RandomTensor({count});
  phi::DenseTensor out = RandomTensor({count});
  const auto start = std::chrono::steady_clock::now();
  while (state.KeepRunning()) routine(x.data<float>(), out.data<float>());
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  const auto elements = static_cast<double>(count * state.iterations());
  Report({taken.count(), elements * flops_each, elements * 2 * sizeof(float)}, &state);
}

void Activate(benchmark::State& state, phi::Activation::Kind kind) {
  constexpr int64_t kCount = 3001;  // With a tail, and within L1.
  TimeRoutine(state, kCount, 1,
              [&](const float* x, float* out) { simd::Activate({kind}, x, out, kCount); });
}
BENCHMARK_CAPTURE(Activate, relu, kRelu);
BENCHMARK_CAPTURE(Activate, hard_swish, kHardSwish);
BENCHMARK_CAPTURE(Activate, sigmoid, kSigmoid);
BENCHMARK_CAPTURE(Activate, swish, kSwish);
BENCHMARK_CAPTURE(Activate, tanh, kTanh);
BENCHMARK_CAPTURE(Activate, gelu, kGelu);

void Softmax(benchmark::State& state) {
  const int64_t rows = state.range(0);
  const int64_t size = state.range(1);
  TimeRoutine(state, rows * size, 5,
              [&](const float* x, float* out) { simd::SoftmaxRows(x, rows, size, out); });
}
BENCHMARK(Softmax)->ArgNames({"rows", "size"})->Args({128, 128})->Args({40, 6625})->Args({1000, 7});

void LayerNorm(benchmark::State& state) {
  const int64_t rows = state.range(0);
  const int64_t size = state.range(1);
  const phi::DenseTensor weights = RandomTensor({2, size});
  const float* scale = weights.data<float>();
  TimeRoutine(state, rows * size, 7, [&](const float* x, float* out) {
    for (int64_t at = 0; at < rows * size; at += size) {
      simd::NormalizeRow(x + at, size, scale, scale + size, 1e-5F, out + at);
    }
  });
}
BENCHMARK(LayerNorm)
    ->ArgNames({"rows", "size"})
    ->Args({128, 384})
    ->Args({240, 120})
    ->Args({99, 37});

}  // namespace
}  // namespace skiff::benchmarks
