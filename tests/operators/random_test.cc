#include <algorithm>
#include <cmath>

#include "tests/support/programs.h"

namespace skiff::testing {
namespace {

using framework::Executor;

constexpr int64_t kCount = 40000;

struct Statistics {
  explicit Statistics(const DenseTensor& x) {
    for (const float value : std::span(x.data<float>(), x.numel())) {
      mean += value / kCount;
      deviation += value * value / kCount;
      low = std::min(low, value);
      high = std::max(high, value);
    }
    deviation = std::sqrt(deviation - mean * mean);
  }

  double mean = 0;
  double deviation = 0;
  float low = HUGE_VALF;
  float high = -HUGE_VALF;
};

// One operator, prepared to be run again and again.
class Drawing {
 public:
  Drawing(const std::string& type, AttributeMap attrs, int threads = 0) {
    NoteTested(type);
    attrs["shape"] = Longs{kCount};
    framework::VariableNameMap inputs;
    if (type == "dropout") inputs["X"] = {program_.Constant(Iota({kCount}, 1, 0))};
    program_.Fetch(program_.Op(type, inputs, attrs));
    prepared_ =
        Executor(phi::CPUPlace(), threads).Prepare(program_.program(), program_.parameters(), {});
    prepared_->SetSeed(1);
  }

  DenseTensor Next() { return Executor::RunPreparedContext(prepared_.get(), {})[0]; }
  TestProgram& program() { return program_; }

 private:
  TestProgram program_;
  std::unique_ptr<framework::ExecutorPrepareContext> prepared_;
};

TEST(Random, DrawsFromTheDistributions) {
  const Statistics uniform(Drawing("uniform_random", {{"min", 1.0F}, {"max", 3.0F}}).Next());
  EXPECT_NEAR(uniform.mean, 2, 0.02);
  EXPECT_NEAR(uniform.deviation, 1 / std::sqrt(3), 0.02);
  EXPECT_GE(uniform.low, 1);
  EXPECT_LT(uniform.high, 3);

  const AttributeMap attrs = {{"mean", 1.0F}, {"std", 0.5F}};
  const Statistics normal(Drawing("gaussian_random", attrs).Next());
  EXPECT_NEAR(normal.mean, 1, 0.02);
  EXPECT_NEAR(normal.deviation, 0.5, 0.02);
  EXPECT_GT(normal.high, 2.5);

  const Statistics truncated(Drawing("truncated_gaussian_random", attrs).Next());
  EXPECT_NEAR(truncated.deviation, 0.44, 0.02);
  EXPECT_NEAR(truncated.low, 0, 0.01);
  EXPECT_NEAR(truncated.high, 2, 0.01);
}

TEST(Random, DependsOnTheSeedsAndNotOnTheThreads) {
  for (const char* type : {"uniform_random", "gaussian_random", "dropout", "seed"}) {
    Drawing unseeded(type, {});
    const DenseTensor first = unseeded.Next();
    EXPECT_FALSE(TensorsMatch(unseeded.Next(), first, 0)) << type;
    EXPECT_TRUE(TensorsMatch(Drawing(type, {}, 1).Next(), first, 0)) << type;
    Drawing seeded(type, {{"seed", 5}, {"fix_seed", true}});
    EXPECT_TRUE(TensorsMatch(seeded.Next(), seeded.Next(), 0)) << type;
  }
}

TEST(Dropout, DropsItsShareInTraining) {
  const Statistics plain(Drawing("dropout", {{"dropout_prob", 0.75F}}).Next());
  EXPECT_NEAR(plain.mean, 0.25, 0.01);
  EXPECT_EQ(plain.high, 1);
  for (const float probability : {0.0F, 0.75F, 1.0F}) {
    const Statistics scaled(Drawing("dropout", {{"dropout_prob", probability},
                                                {"dropout_implementation", "upscale_in_train"}})
                                .Next());
    EXPECT_NEAR(scaled.mean, probability < 1 ? 1 : 0, 0.04);
  }
}

TEST(Dropout, DropsNothingInAPredictor) {
  const auto predictor = Drawing("dropout", {{"is_test", false}}).program().Deploy();
  EXPECT_TRUE(TensorsMatch(Predict(predictor.get(), {})[0], Iota({kCount}, 0.5, 0)));
}

TEST(Dropout, PassesGradientsToWhatItKept) {
  for (const char* mode : {"downgrade_in_infer", "upscale_in_train"}) {
    for (const bool is_test : {false, true}) {
      OpTest("dropout")
          .Input("X", Random({2, 3, 5}, 1))
          .Input("Seed", Tensor<int>({1}, {7}))
          .Attr("dropout_prob", 0.25F)
          .Attr("dropout_implementation", mode)
          .Attr("is_test", is_test)
          .CheckGrad();
    }
  }
}

}  // namespace
}  // namespace skiff::testing
