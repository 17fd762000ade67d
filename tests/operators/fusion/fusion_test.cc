// Each pass where it must fire and where it must not, and the tuned kernels on random shapes. The
// reference is always the same program with passes off.

#include <cmath>
#include <random>

#include "tests/support/programs.h"

namespace skiff::testing {
namespace {

class Fusion : public ::testing::Test {
 protected:
  // Checks the answers on each instruction set, and returns the steps without layout transforms.
  Names Steps(const DDim& x, const FeedMap& more = {}) {
    FeedMap feeds = more;
    feeds["x"] = Random(x, 1);
    const auto want = Predict(p_.Deploy(false).get(), feeds);
    Names steps;
    ForEachSimdTarget([&] {
      const auto predictor = p_.Deploy();
      const auto got = Predict(predictor.get(), feeds);
      for (size_t i = 0; i < want.size(); ++i) EXPECT_TRUE(TensorsMatch(got[i], want[i])) << i;
      steps = StepTypes(*predictor);
    });
    std::erase(steps, "transfer_layout");
    return steps;
  }

  std::string Pointwise(int64_t channels = 4) { return p_.Conv(x_, {channels, 4, 1, 1}); }
  std::string Add(const std::string& a, const std::string& b, int axis = -1) {
    return p_.Binary("elementwise_add", a, b, {{"axis", axis}});
  }

  static constexpr const char* kConv = "fused_conv2d";
  const DDim kImage = {2, 4, 5, 4};
  TestProgram p_;
  std::string x_ = p_.Input("x", 4);
};

TEST_F(Fusion, AWholeLcNetBlockIsOneStep) {
  const auto scalar_affine = [&](const std::string& x) {
    return Add(p_.Binary("elementwise_mul", p_.Weight({1}), x), p_.Weight({1}));
  };
  const auto normed = p_.BatchNorm(Add(Pointwise(), p_.Weight({4}), 1), 4);
  p_.Fetch(
      p_.Unary("scale", scalar_affine(p_.Unary("hard_swish", Add(scalar_affine(normed), x_)))));
  EXPECT_EQ(Steps(kImage), Names{kConv});
}

TEST_F(Fusion, EveryAffineOperatorFolds) {
  auto y = p_.Binary("elementwise_sub", p_.Weight({1, 4, 1, 1}), Pointwise());
  y = p_.Binary("elementwise_div", y, p_.Weight({4, 1, 1}, 1, 2));
  y = p_.Unary("scale", y, {{"scale", 3}, {"bias", 2}, {"bias_after_scale", false}});
  y = p_.Unary("dropout", y, {{"is_test", true}, {"dropout_prob", 0.25F}});
  p_.Fetch(p_.Op("affine_channel",
                 {{"X", {y}}, {"Scale", {p_.Weight({4})}}, {"Bias", {p_.Weight({4})}}},
                 {{"data_layout", "NCHW"}}));
  EXPECT_EQ(Steps(kImage), Names{kConv});
}

TEST_F(Fusion, EveryActivationFuses) {
  const auto types = {"relu",    "relu6", "hard_swish", "hard_sigmoid", "leaky_relu",
                      "sigmoid", "swish", "tanh",       "gelu"};
  for (const char* type : types)
    p_.Fetch(p_.Unary("scale", p_.Unary(type, Pointwise(11)), {{"bias", 1}}));
  p_.Fetch(p_.Unary("clip", Pointwise(), {{"min", -0.5F}, {"max", 0.25F}}));
  EXPECT_EQ(Steps(kImage), Names(types.size() + 1, kConv));
}

TEST_F(Fusion, FusedActivationsTreatNanAndInfinityAsThePlainOnesDo) {
  const auto y = p_.Input("y", 4);
  for (const char* type : {"relu", "relu6", "hard_swish", "sigmoid"}) {
    p_.Fetch(p_.Unary(type, Add(Pointwise(), y)));
  }
  p_.Fetch(p_.Unary("leaky_relu", Pointwise(), {{"alpha", NAN}}));
  const DenseTensor odd = Tensor<float>({1, 4, 1, 1}, {NAN, INFINITY, -INFINITY, 1e30F});
  EXPECT_EQ(Steps({1, 4, 1, 1}, {{"y", odd}}), Names(5, kConv));
}

TEST_F(Fusion, AVectorAlongTheWidthIsNoBias) {
  p_.Fetch(Add(Pointwise(), p_.Weight({4})));
  p_.Fetch(p_.BatchNorm(Pointwise(), 4, {{"data_layout", "NHWC"}}));
  EXPECT_EQ(Steps(kImage), (Names{kConv, "elementwise_add", kConv, "batch_norm"}));
}

TEST_F(Fusion, AnOperandThatGrowsTheResultIsNoBias) {
  p_.Fetch(Add(Pointwise(1), p_.Weight({3, 1, 1})));
  p_.Fetch(Add(Pointwise(), p_.Weight({1, 1, 1, 1, 1})));
  EXPECT_EQ(Steps(kImage), (Names{kConv, "elementwise_add", kConv, "elementwise_add"}));
}

TEST_F(Fusion, BatchStatisticsDivisorsAndInfinitiesDoNotFold) {
  p_.Fetch(p_.BatchNorm(Pointwise(), 4, {{"is_test", false}}));
  p_.Fetch(p_.Binary("elementwise_div", p_.Weight({1}), p_.Unary("sigmoid", Pointwise())));
  p_.Fetch(p_.Unary("scale", Pointwise(), {{"scale", INFINITY}}));
  EXPECT_EQ(Steps(kImage), (Names{kConv, "batch_norm", kConv, "elementwise_div", kConv, "scale"}));
}

TEST_F(Fusion, AValueThatIsFetchedOrSharedStays) {
  const auto fetched = Pointwise();
  p_.Fetch(fetched);
  p_.Fetch(p_.Unary("relu", fetched));
  const auto shared = Pointwise();
  p_.Fetch(Add(p_.BatchNorm(shared, 4), shared));
  EXPECT_EQ(Steps(kImage), (Names{kConv, "relu", kConv, "batch_norm", "elementwise_add"}));
}

TEST_F(Fusion, FoldingLeavesSharedWeightsAlone) {
  const auto filter = p_.Weight({4, 4, 1, 1});
  const auto conv = [&] { return p_.Op("conv2d", {{"Input", {x_}}, {"Filter", {filter}}}); };
  p_.Fetch(p_.BatchNorm(conv(), 4));
  p_.Fetch(conv());
  p_.Fetch(filter);
  EXPECT_EQ(Steps(kImage), (Names{kConv, kConv}));
}

TEST_F(Fusion, NothingMovesAheadOfAnActivationOrAResidual) {
  p_.Fetch(Add(p_.Unary("relu", Pointwise()), x_));
  p_.Fetch(p_.BatchNorm(Add(Pointwise(), x_), 4));
  p_.Fetch(p_.Unary("tanh", p_.Unary("relu", Pointwise())));
  EXPECT_EQ(Steps(kImage), (Names{kConv, "elementwise_add", kConv, "batch_norm", kConv, "tanh"}));
}

TEST_F(Fusion, AResidualThatTurnsOutToBroadcastIsStillRight) {
  p_.Fetch(p_.Unary("relu", Add(Pointwise(), p_.Input("y", 4))));
  EXPECT_EQ(Steps(kImage, {{"y", Random({1, 4, 1, 4}, 2)}}), Names{kConv});
  EXPECT_EQ(Steps({1, 4, 1, 4}, {{"y", Random(kImage, 2)}}), Names{kConv});
}

TEST_F(Fusion, AResidualThatIsAlsoTheInputIsNotOverwritten) {
  const auto y = p_.Unary("relu", Pointwise());
  p_.Fetch(p_.Unary("exp", Add(p_.Conv(y, {4, 4, 3, 3}, {{"paddings", Ints{1, 1}}}), y)));
  EXPECT_EQ(Steps({1, 4, 20, 20}), (Names{kConv, kConv, "exp"}));
}

TEST_F(Fusion, ProductsWithWeightsArePackedAndOthersAreNot) {
  const auto biased = Add(p_.Binary("matmul_v2", x_, p_.Weight({4, 4})), p_.Weight({4}));
  p_.Fetch(p_.Unary("gelu", Add(biased, x_)));
  p_.Fetch(p_.Unary("scale", p_.Binary("matmul", x_, p_.Weight({19, 4}), {{"transpose_Y", true}}),
                    {{"scale", 2}}));
  p_.Fetch(
      Add(p_.Binary("mul", x_, p_.Weight({20, 3}), {{"x_num_col_dims", 2}}), p_.Weight({3}), 2));
  p_.Fetch(p_.Op("fc",
                 {{"Input", {x_}}, {"W", {p_.Weight({80, 7})}}, {"Bias", {p_.Weight({1, 7})}}},
                 {{"activation_type", "relu"}}));
  p_.Fetch(p_.Binary("matmul_v2", x_, x_, {{"trans_y", true}}));
  Names steps(4, "fused_linear");
  steps.emplace_back("matmul_v2");
  EXPECT_EQ(Steps(kImage), steps);
}

TEST_F(Fusion, ConstantsFoldAndWhatNothingNeedsGoes) {
  const auto bias =
      p_.Unary("reshape2", p_.Unary("exp", p_.Weight({4})), {{"shape", Ints{4, 1, 1}}});
  const auto y = Pointwise();
  p_.Unary("tanh", y);
  p_.Fetch(p_.Unary("assign", Add(p_.Unary("assign", y), bias)));
  EXPECT_EQ(Steps(kImage), Names{kConv});
}

TEST_F(Fusion, ChannelsLastRunsThroughTheGraph) {
  const auto pooled =
      p_.Unary("pool2d", Pointwise(), {{"pooling_type", "max"}, {"ksize", Ints{2, 2}}});
  const auto joined = p_.Op("concat", {{"X", {pooled, p_.Unary("exp", pooled)}}}, {{"axis", 1}});
  p_.Fetch(p_.Conv(joined, {3, 8, 1, 1}));
  Steps(kImage);
  EXPECT_EQ(StepTypes(*p_.Deploy()),
            (Names{"transfer_layout", kConv, "pool2d", "exp", "concat", kConv, "transfer_layout"}));
  EXPECT_EQ(StepTypes(*p_.Deploy(false)), (Names{"conv2d", "pool2d", "exp", "concat", "conv2d"}));
}

TEST_F(Fusion, WinogradCoversEveryRemainderOfItsTiles) {
  const auto stem = p_.Unary("relu", Pointwise(19));
  const AttributeMap same = {{"paddings", Ints{1, 1}}};
  p_.Fetch(p_.Unary("relu", Add(p_.BatchNorm(p_.Conv(stem, {19, 19, 3, 3}, same), 19), stem)));
  p_.Fetch(p_.Unary("swish", p_.Conv(stem, {32, 19, 3, 3}, {{"paddings", Ints{0, 2, 5, 0}}})));
  for (const DDim& image : {DDim{1, 4, 1, 1}, {2, 4, 4, 7}, {3, 4, 6, 5}, {2, 4, 43, 50}}) {
    EXPECT_EQ(Steps(image), Names(3, kConv));
  }
}

TEST_F(Fusion, TunedConvolutionsMatchThePlainOnesOnRandomShapes) {
  std::mt19937 engine(11);
  const auto pick = [&](const Ints& choices) { return choices[engine() % choices.size()]; };
  for (int trial = 0; trial < 150; ++trial) {
    const bool transposed = trial % 5 == 3;
    const bool depthwise = trial % 5 < 2;
    const int64_t groups = depthwise ? pick({2, 7, 8, 21, 32}) : pick({1, 1, 1, 2, 3});
    const int64_t in = depthwise ? 1 : pick({1, 3, 8, 17, 70});
    const int64_t out = depthwise ? 1 : pick({2, 8, 13, 24, 41, 83});
    const int kh = pick({1, 2, 3, 3, 5});
    const int kw = pick({1, 2, 3, 3, 5, 5});
    const bool channels_last = trial % 7 == 0;
    const AttributeMap attrs = {
        {"groups", groups},
        {"strides", Ints{pick({1, 2}), pick({1, 1, 2, 2, 3})}},
        {"dilations", Ints{pick({1, 1, 2}), pick({1, 1, 1, 2})}},
        {"paddings", Ints{pick({0, 1, 2}), pick({0, 1}), pick({0, 1, 2, 6}), pick({0, 1, 2})}},
        {"padding_algorithm", trial % 4 == 1   ? "SAME"
                              : trial % 8 == 3 ? "VALID"
                                               : "EXPLICIT"},
        {"data_format", channels_last ? "NHWC" : "NCHW"}};
    p_ = {};
    x_ = p_.Input("x", 4);
    const auto conv = [&] {
      return transposed ? p_.Conv(x_, {groups * in, out, kh, kw}, attrs, "conv2d_transpose")
                        : p_.Conv(x_, {groups * out, in, kh, kw}, attrs);
    };
    const auto normed = channels_last ? conv() : p_.BatchNorm(conv(), groups * out);
    p_.Fetch(
        p_.Unary(trial % 2 == 0 ? "relu" : "swish", trial % 3 == 0 ? Add(normed, conv()) : normed));
    const int64_t batch = pick({1, 2});
    const int64_t width = pick({9, 12, 27});
    const DDim image =
        channels_last ? DDim{batch, 9, width, groups * in} : DDim{batch, groups * in, 9, width};
    SCOPED_TRACE(trial);
    const Names steps = Steps(image);
    ASSERT_EQ(steps[channels_last ? 1 : 0], transposed ? "fused_conv2d_transpose" : kConv);
  }
}

}  // namespace
}  // namespace skiff::testing
