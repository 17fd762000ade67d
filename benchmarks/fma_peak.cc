#include "benchmarks/fma_peak.h"

#include <benchmark/benchmark.h>

#include <chrono>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "benchmarks/fma_peak.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h, which includes this file once for each instruction set.
#include "skiff/phi/kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::benchmarks::HWY_NAMESPACE {

namespace simd = phi::simd::HWY_NAMESPACE;

FmaPeak TimeMultiplyAdds(float factor, float term) {
  // Enough independent sums to fill every unit's pipeline, and few enough to stay in registers.
  constexpr int kSums = HWY_ARCH_X86 ? 12 : 24;
  constexpr int kRounds = 200'000;
  simd::Vector sums[kSums];
  for (int i = 0; i < kSums; ++i) sums[i] = simd::Splat(term * static_cast<float>(i));

  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 24
    for (simd::Vector& sum : sums) {
      sum = simd::hn::MulAdd(sum, simd::Splat(factor), simd::Splat(term));
    }
  }
  for (int i = 1; i < kSums; ++i) sums[0] += sums[i];
  benchmark::DoNotOptimize(simd::hn::GetLane(sums[0]));
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  return {hwy::TargetName(HWY_TARGET), 2.0 * simd::kLanes * kSums * kRounds / taken.count()};
}

}  // namespace skiff::benchmarks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::benchmarks {

HWY_EXPORT(TimeMultiplyAdds);

const FmaPeak& MeasuredFmaPeak() {
  // The best of many short tries, since some are likely to have the core to themselves.
  static const FmaPeak peak = [] {
    constexpr int kTries = 400;
    FmaPeak best = {"", 0};
    for (int i = 0; i < kTries; ++i) {
      const FmaPeak tried = HWY_DYNAMIC_DISPATCH(TimeMultiplyAdds)(0.5F, 1);
      if (tried.gflops > best.gflops) best = tried;
    }
    return best;
  }();
  return peak;
}

}  // namespace skiff::benchmarks
#endif
