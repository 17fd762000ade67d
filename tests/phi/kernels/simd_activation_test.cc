#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>

#include "hwy/targets.h"
#include "skiff/phi/kernels/cpu/simd/activation.h"
#include "skiff/phi/kernels/cpu/simd/gemm.h"
#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

using enum phi::Activation::Kind;
using Routine = std::function<void(const float*, float*, int64_t)>;

Routine Activating(phi::Activation activation) {
  return [=](const float* x, float* out, int64_t count) {
    phi::simd::Activate(activation, x, out, count);
  };
}

// Every magnitude in both signs, and most finely where the functions bend.
DenseTensor AllKindsOfInput() {
  Floats x = {0, std::numeric_limits<float>::infinity(), std::numeric_limits<float>::max(),
              std::numeric_limits<float>::quiet_NaN()};
  for (int i = -3000; i < 3800; i += 7) x.push_back(static_cast<float>(std::pow(10, i / 100.0)));
  for (int i = 0; i < 9500; ++i) x.push_back(static_cast<float>(i) / 100);
  for (float value : Floats(x)) x.push_back(-value);
  return Tensor({std::ssize(x)}, x);
}

void ExpectAccurate(const Routine& routine, double (*exact)(double), double relative,
                    double absolute = 1e-35) {
  const DenseTensor x = AllKindsOfInput();
  Floats out(x.numel());
  ForEachSimdTarget([&] {
    routine(x.data<float>(), out.data(), x.numel());
    for (int64_t i = 0; i < x.numel(); ++i) {
      const float input = x.data<float>()[i];
      const auto want = static_cast<float>(exact(input));
      if (out[i] == want || (std::isnan(out[i]) && std::isnan(want))) continue;
      ASSERT_TRUE(std::isfinite(want)) << input << " gives " << out[i];
      ASSERT_NEAR(out[i], want, relative * std::abs(want) + absolute) << "for " << input;
    }
  });
}

// Otherwise every test of the vector routines might be testing the widest again and again.
TEST(SimdTargets, TheLibraryFollowsEachChoiceOfInstructionSet) {
  const std::map<int64_t, int64_t> lanes = {{HWY_AVX3, 16}, {HWY_AVX2, 8},   {HWY_SSE4, 4},
                                            {HWY_NEON, 4},  {HWY_EMU128, 4}, {HWY_SCALAR, 1}};
  Longs seen;
  ForEachSimdTarget([&] {
    seen.push_back(phi::simd::PanelsFor(1).lanes);
    EXPECT_EQ(seen.back(), lanes.at(hwy::SupportedTargets()));
  });
  // The first is the one that runs outside the tests.
  EXPECT_EQ(seen.at(0), phi::simd::PanelsFor(1).lanes);
}

TEST(SimdActivation, TranscendentalsAreAccurateInRelativeTerms) {
  ExpectAccurate(
      phi::simd::Exp, [](double x) { return std::exp(x); }, 4e-7, 2e-38);
  ExpectAccurate(
      phi::simd::Erf, [](double x) { return std::erf(x); }, 6e-7);
  ExpectAccurate(
      Activating({kTanh}), [](double x) { return std::tanh(x); }, 6e-7);
  ExpectAccurate(
      Activating({kSigmoid}), [](double x) { return 1 / (1 + std::exp(-x)); }, 6e-7);
  ExpectAccurate(
      Activating({kSwish}), [](double x) { return x / (1 + std::exp(-x)); }, 6e-7);
}

// In the negative tail, Paddle's own results are no better than this.
TEST(SimdActivation, GeluIsAccurateInBothForms) {
  const auto exact = [](double x) { return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2; };
  const auto approximate = [](double x) {
    return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
  };
  ExpectAccurate(Activating({kGelu}), exact, 6e-7, 2e-7);
  ExpectAccurate(Activating({kGeluTanh}), approximate, 6e-7, 2e-7);
}

TEST(SimdActivation, PiecewiseFunctionsTreatNanAsPaddleDoes) {
  ExpectAccurate(
      Activating({kIdentity}), [](double x) { return x; }, 0);
  ExpectAccurate(
      Activating({kRelu}), [](double x) { return x > 0 ? x : 0; }, 0);
  ExpectAccurate(
      Activating({kClip, -1, 6}), [](double x) { return std::clamp(x, -1.0, 6.0); }, 0);
  ExpectAccurate(
      Activating({kLeakyRelu, 2}), [](double x) { return x < 0 ? 2 * x : x; }, 0);
  ExpectAccurate(
      Activating({kHardSigmoid, 0.25F, 0.5F}),
      [](double x) { return std::clamp(x / 4 + 0.5, 0.0, 1.0); }, 2e-7);
  ExpectAccurate(
      Activating({kHardSwish}), [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }, 2e-7,
      2e-7);
}

TEST(SimdActivation, WritesOnlyItsOwnElementsAtAnyLengthAndOffset) {
  ForEachSimdTarget([] {
    for (int64_t count = 0; count < 36; ++count) {
      DenseTensor x = Iota({40}, -50);
      phi::simd::Activate({kRelu}, x.data<float>() + 3, x.data<float>() + 3, count);
      DenseTensor want = Iota({40}, -50);
      std::fill_n(want.data<float>() + 3, count, 0.0F);
      EXPECT_TRUE(TensorsMatch(x, want, 0)) << count;
    }
  });
}

// Fused, 0.1F * 10 - 1 would be 1.5e-8.
TEST(SimdActivation, ScaleRoundsTheProductBeforeAdding) {
  const DenseTensor x = Iota({1}, 10);
  ForEachSimdTarget([&] {
    float out = 1;
    phi::simd::Scale(0, 0.1F, -1, x.data<float>(), &out, 1);
    EXPECT_EQ(out, 0);
  });
}

}  // namespace
}  // namespace skiff::testing
