// Passes that make one operator of several small ones: shuffles, activations and norms.

#include <cmath>
#include <numeric>
#include <random>

#include "tests/operators/fusion/pass_test.h"

namespace skiff::testing {
namespace {

constexpr const char* kConv = "fused_conv2d";
constexpr const char* kLayout = "transfer_layout";

class ReshapeTranspose : public PassTest {
 protected:
  // Twelve channels, in channels-last memory.
  std::string Features() { return p_.Conv(x_, {12, 2, 1, 1}); }
  static FeedMap Image(int64_t batch, int64_t height, int64_t width) {
    return {{"x", Random({batch, 2, height, width}, 1)}};
  }

  std::string x_ = p_.Input("x", 4);
};

TEST_F(ReshapeTranspose, AShuffleStaysChannelsLastAndIsRightAtUnexpectedSizes) {
  auto y = Features();
  for (const int groups : {2, 3}) {
    y = Reshape(Transpose(Reshape(y, {-1, groups, 12 / groups, 3, 5}), {0, 2, 1, 3, 4}),
                {-1, 12, 3, 5});
  }
  p_.Fetch(p_.Conv(y, {3, 12, 1, 1}));
  const Names steps = {kLayout, kConv, "fused_shuffle", "fused_shuffle", kConv, kLayout};
  for (const FeedMap& image : {Image(2, 3, 5), Image(1, 5, 3), Image(1, 6, 10), Image(15, 1, 1)}) {
    EXPECT_EQ(CheckedSteps(image), steps);
  }
  ExpectRefusedEitherWay(Image(1, 4, 4), "cannot reshape");
}

TEST_F(ReshapeTranspose, TakesItsShapesFromTensors) {
  const auto y = Features();
  const auto reshape = [&](const std::string& x, Names sizes) {
    sizes.insert(sizes.begin(), SizeOf(y, 0));
    sizes.insert(sizes.end(), {SizeOf(y, 2), SizeOf(y, 3)});
    return p_.Op("reshape2", {{"X", {x}}, {"ShapeTensor", sizes}});
  };
  p_.Fetch(reshape(Transpose(reshape(y, {Size(2), Size(6)}), {0, 2, 1, 3, 4}), {Size(12)}));
  for (const FeedMap& image : {Image(2, 7, 3), Image(1, 1, 1), Image(0, 2, 2)}) {
    EXPECT_EQ(CountSteps("fused_shuffle", image), 1);
  }
}

TEST_F(ReshapeTranspose, ADetectorsHeadLeavesChannelsLastInOneCopy) {
  p_.Fetch(Transpose(Reshape(Features(), {1, 12, -1}), {0, 2, 1}));
  for (const FeedMap& image : {Image(1, 7, 3), Image(2, 7, 3)}) {
    EXPECT_EQ(CheckedSteps(image), (Names{kLayout, kConv, "fused_reshape_transpose"}));
  }
}

TEST_F(ReshapeTranspose, AnyShapesAndPermutationGiveTheSameAnswer) {
  std::mt19937 engine(3);
  // Of [2, 12, 2, 3], some along its axes and some across them.
  const std::vector<Ints> shapes = {{2, 3, 4, 2, 3}, {2, 2, 2, 3, 6}, {0, 0, -1},
                                    {24, 1, 6},      {4, 4, 9},       {144}};
  const std::vector<Ints> images = {{2, 12, 2, 3}, {2, 3, 4, 6}, {1, 8, 9, 2}, {2, -1, 1, 1}};
  for (int trial = 0; trial < 40; ++trial) {
    const Ints& shape = shapes[engine() % shapes.size()];
    Ints axes(shape.size());
    std::iota(axes.begin(), axes.end(), trial % 2 == 0 ? 0 : -std::ssize(shape));
    std::ranges::shuffle(axes, engine);
    const auto source =
        trial % 5 == 0 ? p_.Op("concat", {{"X", Names(6, x_)}}, {{"axis", 1}}) : Features();
    p_.Fetch(Reshape(Transpose(Reshape(source, shape), axes), images[engine() % images.size()]));
  }
  EXPECT_EQ(CountSteps("fused_shuffle", Image(2, 2, 3)), 40);
}

TEST_F(ReshapeTranspose, SharedStepsAndOtherDtypesStay) {
  const auto split = Reshape(Features(), {0, 2, 6, -1});
  p_.Fetch(split);
  p_.Fetch(Transpose(split, {0, 2, 1, 3}));
  const auto integers = p_.Unary("cast", x_, {{"out_dtype", DataType::INT32}});
  p_.Fetch(Transpose(Reshape(integers, {0, 0, -1}), {0, 2, 1}));
  const auto swapped = Transpose(Reshape(Features(), {0, 2, 6, -1}), {0, 2, 1, 3});
  p_.Fetch(swapped);
  p_.Fetch(Reshape(swapped, {0, 12, 1, -1}));
  const Names steps = CheckedSteps(Image(2, 3, 3));
  EXPECT_EQ(std::ranges::count(steps, "transpose2"), 2);
  EXPECT_EQ(std::ranges::count(steps, "fused_shuffle"), 0);
}

class SpelledOut : public PassTest {
 protected:
  std::string Gated(const char* gate, const std::string& inner, const AttributeMap& attrs = {}) {
    return Multiply(x_, p_.Unary(gate, inner, attrs));
  }
  std::string Mean(const std::string& x, int axis = -1) {
    return p_.Unary("reduce_mean", x, {{"dim", Ints{axis}}, {"keep_dim", true}});
  }
  std::string Centred(const std::string& x, int axis = -1) {
    return p_.Binary("elementwise_sub", x, Mean(x, axis));
  }
  std::string Normalised(const std::string& centred, float power = 2, int axis = -1) {
    const auto variance = Mean(p_.Unary("pow", centred, {{"factor", power}}), axis);
    return p_.Binary("elementwise_div", centred, p_.Unary("sqrt", Scale(variance, 1, 0.01F)));
  }

  const FeedMap kFeeds = {{"x", Random({2, 5, 5}, 1, -6, 6)}};
  const FeedMap kExtremes = {
      {"x", Tensor<float>({1, 5, 1}, {NAN, INFINITY, -INFINITY, 1e30F, -1e30F})}};
  std::string x_ = p_.Input("x", 3);
};

TEST_F(SpelledOut, ActivationsBecomeOneOperator) {
  p_.Fetch(Multiply(p_.Unary("sigmoid", x_), x_));
  p_.Fetch(Gated("hard_sigmoid", x_, {{"slope", 0.1666667F}}));
  p_.Fetch(Scale(Gated("relu6", Scale(x_, 1, 3)), 1.0F / 6));
  p_.Fetch(p_.Binary("elementwise_div", Gated("clip", Scale(x_, 1, 3), {{"min", 0}, {"max", 6}}),
                     p_.Constant(Tensor<float>({1}, {6}))));
  p_.Fetch(Multiply(Scale(x_, 0.5F), Scale(p_.Unary("erf", Scale(x_, 0.70710678F)), 1, 1)));
  EXPECT_EQ(CheckedSteps(kFeeds),
            (Names{"swish", "hard_swish", "hard_swish", "hard_swish", "gelu"}));
  CheckedSteps(kExtremes);
}

TEST_F(SpelledOut, OtherGatesStay) {
  p_.Fetch(Gated("sigmoid", Scale(x_, 1.702F)));
  p_.Fetch(Gated("sigmoid", p_.Unary("abs", x_)));
  p_.Fetch(Gated("hard_sigmoid", x_));
  p_.Fetch(Gated("erf", Scale(x_, 0.70710678F)));
  p_.Fetch(Scale(Gated("relu6", Scale(x_, 1, 3)), 0.2F));
  p_.Fetch(Scale(Gated("relu6", Scale(x_, 1, 3)), 1.0F / 6, 1));
  p_.Fetch(Multiply(Scale(x_, 1, 1), p_.Unary("sigmoid", x_)));
  const auto shared = p_.Unary("sigmoid", x_);
  p_.Fetch(shared);
  p_.Fetch(Multiply(x_, shared));
  const auto wide = p_.Unary("cast", x_, {{"out_dtype", DataType::FLOAT64}});
  p_.Fetch(Multiply(wide, p_.Unary("sigmoid", wide)));
  EXPECT_EQ(CountSteps("elementwise_mul", kFeeds), 9);
}

TEST_F(SpelledOut, LayerNormTakesItsParametersWhereTheRowsSizeIsKnown) {
  const auto y = p_.Binary("matmul_v2", x_, p_.Weight({5, 19}));
  p_.Fetch(Add(Multiply(Normalised(Centred(y)), p_.Weight({19})), p_.Weight({19}), 2));
  const auto centred = Centred(x_, 2);
  const auto factor = p_.Unary("rsqrt", Scale(Mean(Multiply(centred, centred)), 1, 1e-5F));
  p_.Fetch(Multiply(Multiply(centred, factor), p_.Weight({5})));
  EXPECT_EQ(CheckedSteps(kFeeds),
            (Names{"fused_linear", "layer_norm", "layer_norm", "elementwise_mul"}));
}

TEST_F(SpelledOut, OtherNormsStay) {
  p_.Fetch(Normalised(Centred(x_, 1), 2, 1));
  p_.Fetch(Normalised(Centred(x_, 1)));
  p_.Fetch(Normalised(Centred(x_), 4));
  p_.Fetch(Normalised(x_));
  p_.Fetch(Normalised(p_.Binary("elementwise_sub", x_, Mean(p_.Unary("abs", x_)))));
  p_.Fetch(Normalised(Centred(p_.Unary("cast", x_, {{"out_dtype", DataType::FLOAT64}}))));
  const auto centred = Centred(x_);
  const auto deviation = p_.Unary("sqrt", Mean(p_.Unary("square", centred)));
  p_.Fetch(p_.Binary("elementwise_div", centred, Scale(deviation, 1, 0.05F)));
  EXPECT_EQ(CountSteps("layer_norm", kFeeds), 0);
}

TEST_F(SpelledOut, AReluJoinsABatchNorm) {
  p_.Fetch(p_.Unary("relu", Multiply(p_.BatchNorm(x_, 5), p_.Weight({5, 1}))));
  EXPECT_EQ(CheckedSteps(kFeeds), Names{"fused_affine_relu"});
  CheckedSteps(kExtremes);
}

TEST_F(SpelledOut, AReluJoinsItInChannelsLastMemory) {
  const auto y = p_.Unary("tanh", p_.Conv(Reshape(x_, {0, 0, -1, 1}), {11, 5, 1, 1}));
  p_.Fetch(p_.Unary("relu", p_.BatchNorm(y, 11)));
  EXPECT_EQ(CheckedSteps(kFeeds),
            (Names{"reshape2", kLayout, kConv, "fused_affine_relu", kLayout}));
}

TEST_F(SpelledOut, AReluStaysAfterWhatIsSharedOrNotConstant) {
  const auto normed = p_.BatchNorm(x_, 5);
  p_.Fetch(normed);
  p_.Fetch(p_.Unary("relu", normed));
  p_.Fetch(p_.Unary("relu", p_.BatchNorm(x_, 5, {{"is_test", false}})));
  p_.Fetch(p_.Unary("relu", p_.BatchNorm(x_, 5, {{"data_layout", "NHWC"}})));
  EXPECT_EQ(CountSteps("relu", kFeeds), 3);
}

}  // namespace
}  // namespace skiff::testing
