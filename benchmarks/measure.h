// What the benchmarks of kernels have in common.
#pragma once

#include <benchmark/benchmark.h>

#include <random>

#include "benchmarks/fma_peak.h"
#include "skiff/phi/core/dense_tensor.h"

namespace skiff::benchmarks {

// float32, uniform in [-1, 1).
inline phi::DenseTensor RandomTensor(const phi::DDim& dims) {
  phi::DenseTensor tensor(phi::DataType::FLOAT32, dims);
  std::mt19937 engine(0);
  std::uniform_real_distribution<float> uniform(-1, 1);
  for (float& element : std::span(tensor.data<float>(), tensor.numel())) element = uniform(engine);
  return tensor;
}

// Of all iterations together.
struct Work {
  double seconds = 0;
  double flops = 0;
  double bytes = 0;
};

inline void Report(const Work& work, benchmark::State* state) {
  const double gflops = work.flops / work.seconds / 1e9;
  state->counters["GFLOP/s"] = gflops;
  state->counters["%peak"] = 100 * gflops / MeasuredFmaPeak().gflops;
  state->counters["GB/s"] = work.bytes / work.seconds / 1e9;
}

}  // namespace skiff::benchmarks
