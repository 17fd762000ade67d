// Items run on the host here. The operator tests run them on devices.
#include <bit>
#include <random>
#include <thread>

#include "plugins/portable/items/cast.h"
#include "plugins/portable/items/conv.h"
#include "plugins/portable/items/pad.h"
#include "tests/support/programs.h"

namespace skiff::testing {
namespace {

namespace portable = phi::portable;

template <typename Item, typename... Pointers>
void RunOnHost(int count, const typename Item::Params& params, Pointers... pointers) {
  for (int i = count - 1; i >= 0; --i) Item::Run(i, &params, pointers...);
}

TEST(PortableItems, ReadAndWriteEveryFloat16AsTheHostDoes) {
  for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
    const auto want = static_cast<float>(std::bit_cast<phi::float16>(static_cast<uint16_t>(bits)));
    const float value = portable::FromFloat16(bits);
    ASSERT_EQ(std::isnan(value), std::isnan(want)) << bits;
    if (std::isnan(want)) continue;
    ASSERT_EQ(portable::ToBits(value), portable::ToBits(want)) << bits;
    // Just beyond it, at the tie with its neighbour if it is normal, and just past the tie.
    for (uint32_t excess : {0, 1, 0x1000, 0x1001}) {
      const float near = portable::FromBits(portable::ToBits(value) + excess);
      ASSERT_EQ(portable::ToFloat16(near, true), phi::float16(near).bits) << near;
      if (std::abs(near) <= 65504) {
        ASSERT_EQ(portable::ToFloat16(near, false), bits) << near;
      }
    }
  }
}

TEST(PortableItems, CastGivesTheLowestIntegerForWhatDoesNotFit) {
  const Floats x = {-2.9F, 3e9F, NAN, -INFINITY};
  Ints out(x.size());
  RunOnHost<portable::Cast<float>>(4, {portable::kFloat32, portable::kInt32, 0}, x.data(),
                                   out.data());
  EXPECT_EQ(out, Ints({-2, INT32_MIN, INT32_MIN, INT32_MIN}));
}

TEST(PortableItems, PadContinuesARowInEachMode) {
  const auto padded = [](int mode) {
    const Ints x = {1, 2, 3};
    Ints out(7);
    RunOnHost<portable::Pad<int>>(7, {mode, 1, {3}, {7}, {2}, 9}, x.data(), out.data());
    return out;
  };
  EXPECT_EQ(padded(portable::kConstant), Ints({9, 9, 1, 2, 3, 9, 9}));
  EXPECT_EQ(padded(portable::kReflect), Ints({3, 2, 1, 2, 3, 2, 1}));
  EXPECT_EQ(padded(portable::kReplicate), Ints({1, 1, 1, 2, 3, 3, 3}));
  EXPECT_EQ(padded(portable::kCircular), Ints({2, 3, 1, 2, 3, 1, 2}));
}

TEST(PortableItems, APartialConvolutionTileStoresOnlyItsOwnOutputs) {
  // One row of 5 pixels, padded by 1, and 2 output channels: a sum of three, and a difference.
  const Floats x = {1, 2, 4, 8, 16};
  Floats filter = {1, -1, 1, 0, 1, 1};
  filter.resize(filter.size() + portable::kTileChannels, NAN);
  constexpr portable::SlidingAxis kUnit = {1, 1, 1, 1, 1, 0};
  const portable::ImageIndex strides = {0, 5, {0, 0, 1}};
  Floats out(12, -7);
  RunOnHost<portable::Conv<float>>(2,
                                   {.map = {{1, 1, {1, 1, 2}}, strides, strides},
                                    .axes = {kUnit, kUnit, {5, 5, 3, 1, 1, 1}},
                                    .group_inputs = 1,
                                    .group_outputs = 2,
                                    .group_tiles = 1,
                                    .transposed = 0},
                                   x.data(), filter.data(), out.data());
  EXPECT_EQ(out, Floats({3, 7, 14, 28, 24, 2, 3, 6, 12, -8, -7, -7}));
}

// Sizes at which the kernels of a device take other paths than in the operator tests.
class OnDevices : public ::testing::Test {
 protected:
  void SetUp() override {
    if (TestedPlaces().size() == 1) GTEST_SKIP() << "SKIFF_TEST_DEVICES names no device";
  }

  static void ExpectTheCpusAnswers(TestProgram& program, const FeedMap& feeds) {
    const auto wanted = Predict(program.Deploy(/*optimize=*/false).get(), feeds);
    for (phi::Place place : std::span(TestedPlaces()).subspan(1)) {
      for (bool optimize : {false, true}) {
        const auto got = Predict(program.DeployOn(place, optimize).get(), feeds);
        for (size_t i = 0; i < wanted.size(); ++i) {
          EXPECT_TRUE(TensorsMatch(got[i], wanted[i]))
              << "output " << i << " on " << ToString(place);
        }
      }
    }
  }
};

TEST_F(OnDevices, RandomConvolutionsWithEpiloguesMatchTheCpu) {
  std::mt19937 random(5);
  const auto draw = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  for (int trial = 0; trial < 40; ++trial) {
    SCOPED_TRACE(trial);
    const bool transposed = trial % 2 == 1;
    const int64_t groups = draw(1, 3);
    const int64_t inputs = draw(1, 5);
    const int64_t outputs = draw(1, 11);
    const DDim filter = {groups * (transposed ? inputs : outputs), transposed ? outputs : inputs,
                         draw(1, 3), draw(1, 3)};
    TestProgram program;
    const std::string sums =
        program.Conv(program.Input("x", 4), filter,
                     {{"groups", static_cast<int>(groups)},
                      {"strides", Ints{draw(1, 3), draw(1, 3)}},
                      {"dilations", Ints{draw(1, 2), draw(1, 2)}},
                      {"paddings", Ints{draw(0, 2), draw(0, 2), draw(0, 2), draw(0, 2)}}},
                     transposed ? "conv2d_transpose" : "conv2d");
    program.Fetch(program.Unary("hard_swish", program.BatchNorm(sums, groups * outputs)));
    ExpectTheCpusAnswers(
        program, {{"x", Random({draw(1, 2), groups * inputs, draw(5, 9), draw(5, 14)}, trial)}});
  }
}

TEST_F(OnDevices, LongRowsAreReducedAsOnTheCpu) {
  TestProgram program;
  const std::string x = program.Input("x", 3);
  for (const char* type : {"reduce_sum", "reduce_mean", "reduce_max", "reduce_min"}) {
    program.Fetch(program.Unary(type, x, {{"dim", Ints{0, 2}}}));
  }
  program.Fetch(program.Unary("softmax", x));
  program.Fetch(program.Unary("log_softmax", x, {{"axis", 0}}));
  program.Fetch(program.Unary("layer_norm", x, {{"begin_norm_axis", 2}}));
  ExpectTheCpusAnswers(program, {{"x", Random({2, 3, 20011}, 1, 100, 103)}});
}

TEST_F(OnDevices, MatmulBroadcastsBatchesThatAreNotEvenlySpaced) {
  TestProgram program;
  program.Fetch(program.Binary("matmul_v2", program.Input("x", 5), program.Input("y", 4),
                               {{"trans_y", true}}));
  ExpectTheCpusAnswers(program,
                       {{"x", Random({2, 1, 3, 17, 33}, 1)}, {"y", Random({4, 1, 19, 33}, 2)}});
}

TEST_F(OnDevices, ALargeProductIgnoresTheNanThatItsMemoryHeld) {
  TestProgram program;
  program.Fetch(program.Binary("matmul_v2", program.Input("x", 2), program.Weight({130, 130})));
  const FeedMap feeds = {{"x", Random({130, 130}, 1)}};
  const DenseTensor wanted = Predict(program.Deploy().get(), feeds)[0];
  for (phi::Place place : std::span(TestedPlaces()).subspan(1)) {
    const auto predictor = program.DeployOn(place);
    Predict(predictor.get(), {{"x", Iota({130, 130}, NAN)}});
    EXPECT_TRUE(TensorsMatch(Predict(predictor.get(), feeds)[0], wanted));
  }
}

TEST_F(OnDevices, ABatchOfLargeTransposedProductsMatchesTheCpu) {
  TestProgram program;
  program.Fetch(program.Binary("matmul", program.Input("x", 3), program.Input("y", 3),
                               {{"transpose_X", true}, {"transpose_Y", true}, {"alpha", 0.5F}}));
  ExpectTheCpusAnswers(program, {{"x", Random({2, 131, 129}, 1)}, {"y", Random({1, 133, 131}, 2)}});
}

TEST_F(OnDevices, PredictorsOnSeveralThreadsShareKernelsButNotArguments) {
  TestProgram program;
  program.Fetch(program.Unary("relu", program.Conv(program.Input("x", 4), {9, 2, 3, 3})));
  for (phi::Place place : std::span(TestedPlaces()).subspan(1)) {
    std::vector<std::jthread> threads;
    for (int seed = 0; seed < 3; ++seed) {
      const FeedMap feeds = {{"x", Random({1, 2, 5 + seed, 9}, seed)}};
      threads.emplace_back([feeds, predictor = program.DeployOn(place),
                            wanted = Predict(program.Deploy().get(), feeds)[0]] {
        for (int run = 0; run < 50; ++run) {
          ASSERT_TRUE(TensorsMatch(Predict(predictor.get(), feeds)[0], wanted));
        }
      });
    }
  }
}

}  // namespace
}  // namespace skiff::testing
