#include <random>

#include "tests/operators/fusion/pass_test.h"

namespace skiff::testing {
namespace {

constexpr const char* kChain = "fused_conv_chain";
constexpr const char* kConv = "fused_conv2d";

class Convolutions : public PassTest {
 protected:
  Names Steps(const DDim& x, FeedMap feeds = {}) {
    feeds["x"] = Random(x, 1);
    Names steps = CheckedSteps(feeds);
    std::erase(steps, "transfer_layout");
    return steps;
  }

  std::string Pointwise(const std::string& x, int64_t in, int64_t out) {
    return Add(p_.Conv(x, {out, in, 1, 1}), p_.Weight({out}), 1);
  }
  std::string Depthwise(const std::string& x, int channels, int window = 3, int stride = 1) {
    return p_.Conv(x, {channels, 1, window, window},
                   {{"groups", channels},
                    {"strides", Ints{stride, stride}},
                    {"paddings", Ints{window / 2, window / 2}}});
  }
  std::string Transposed(const std::string& x, const DDim& filter, AttributeMap attrs = {}) {
    attrs.emplace("strides", Longs{filter[2], filter[3]});
    return p_.Conv(x, filter, std::move(attrs), "conv2d_transpose");
  }
  std::string Relu(const std::string& x) { return p_.Unary("relu", x); }

  std::string x_ = p_.Input("x", 4);
};

using ConvChain = Convolutions;
using MergePointwise = Convolutions;

TEST_F(ConvChain, AnInvertedResidualBlockIsOneStepAtAnySize) {
  const auto expanded = p_.Unary("hard_swish", Pointwise(x_, 5, 21));
  const auto filtered = Scale(p_.Unary("swish", Depthwise(expanded, 21, 5)), 0.5, 1);
  p_.Fetch(Relu(Add(Pointwise(filtered, 21, 5), x_)));
  for (const DDim& image :
       {DDim{1, 5, 1, 1}, {3, 5, 2, 3}, {0, 5, 4, 4}, {1, 5, 3, 130}, {3, 5, 41, 97}}) {
    EXPECT_EQ(Steps(image), Names{kChain});
  }
}

TEST_F(ConvChain, TheFirstLayersReadARowMajorPicture) {
  const auto stem = p_.Conv(x_, {8, 3, 3, 3}, {{"strides", Ints{2, 2}}, {"paddings", Ints{1, 1}}});
  p_.Fetch(Depthwise(Relu(Pointwise(Depthwise(Relu(stem), 8), 8, 12)), 12, 3, 2));
  Steps({1, 3, 150, 331});
  EXPECT_EQ(StepTypes(*p_.Deploy()), (Names{kChain, "transfer_layout"}));
}

TEST_F(ConvChain, ItsResidualMayBroadcast) {
  p_.Fetch(Add(Pointwise(Depthwise(x_, 4), 4, 4), p_.Input("y", 4)));
  EXPECT_EQ(Steps({1, 4, 9, 1}, {{"y", Random({2, 4, 1, 6}, 2)}}), Names{kChain});
}

TEST_F(ConvChain, TransposedConvolutionsWhoseBlocksTileTheOutputJoin) {
  const auto doubled = Relu(p_.BatchNorm(Transposed(x_, {6, 5, 2, 3}), 5));
  p_.Fetch(p_.Unary("sigmoid", Transposed(doubled, {5, 1, 4, 2})));
  for (const DDim& image : {DDim{1, 6, 1, 1}, {2, 6, 3, 2}, {1, 6, 23, 210}}) {
    EXPECT_EQ(Steps(image), Names{kChain});
  }
}

TEST_F(ConvChain, OtherTransposedConvolutionsDoNot) {
  p_.Fetch(Transposed(x_, {4, 3, 3, 3}, {{"strides", Ints{2, 2}}}));
  p_.Fetch(Transposed(x_, {4, 3, 2, 2}, {{"paddings", Ints{1, 0}}}));
  p_.Fetch(Transposed(x_, {4, 3, 2, 2}, {{"output_padding", Ints{1, 0}}}));
  p_.Fetch(Transposed(x_, {4, 3, 2, 2}, {{"dilations", Ints{2, 1}}}));
  p_.Fetch(Transposed(x_, {4, 3, 2, 2}, {{"groups", 2}}));
  EXPECT_EQ(Steps({1, 4, 5, 6}), Names(5, "fused_conv2d_transpose"));
}

TEST_F(ConvChain, ItEndsAtWhatIsFetchedSharedOrAddedTo) {
  const auto fetched = Depthwise(x_, 4);
  p_.Fetch(fetched);
  const auto shared = Depthwise(fetched, 4);
  p_.Fetch(Depthwise(Add(Depthwise(shared, 4), shared), 4));
  EXPECT_EQ(Steps({1, 4, 6, 7}), Names(4, kConv));
}

TEST_F(ConvChain, ItLeavesOutAFilterThatIsFed) {
  p_.Fetch(p_.Op("conv2d", {{"Input", {Depthwise(x_, 4)}}, {"Filter", {p_.Input("w", 4)}}}));
  EXPECT_EQ(Steps({1, 4, 6, 7}, {{"w", Random({2, 4, 1, 1}, 2)}}), (Names{kConv, "pack", kConv}));
}

TEST_F(ConvChain, ItRefusesWhatItsLayersWould) {
  p_.Fetch(p_.Conv(Depthwise(x_, 4, 3, 2), {2, 4, 5, 5}));
  ExpectRefusedEitherWay({{"x", Random({1, 4, 4, 20}, 1)}}, "does not fit");
  ExpectRefusedEitherWay({{"x", Random({1, 3, 20, 20}, 1)}}, "has 3 channels");
}

TEST_F(ConvChain, RandomChainsMatchThePlainKernels) {
  std::mt19937 engine(5);
  const auto pick = [&](const Ints& choices) { return choices[engine() % choices.size()]; };
  for (int trial = 0; trial < 40; ++trial) {
    p_ = {};
    std::string y = x_ = p_.Input("x", 4);
    const int first_channels = pick({2, 3, 6});
    int channels = first_channels;
    for (int layer = 0, layers = pick({2, 3, 4}); layer < layers; ++layer) {
      const bool depthwise = layer == 1 || pick({0, 0, 1}) != 0;
      const int groups = depthwise ? channels : channels % 2 == 0 ? pick({1, 1, 2}) : 1;
      const int out = depthwise ? channels : groups * pick({2, 5, 9});
      y = p_.Conv(y, {out, channels / groups, pick({1, 1, 2, 3, 5}), pick({1, 3, 5})},
                  {{"groups", groups},
                   {"strides", Ints{pick({1, 1, 2, 3}), pick({1, 1, 1, 2})}},
                   {"dilations", Ints{pick({1, 1, 2}), 1}},
                   {"paddings", Ints{pick({4, 7}), pick({4, 5}), pick({2, 3}), 2}},
                   {"padding_algorithm", pick({0, 0, 1}) != 0 ? "SAME" : "EXPLICIT"}});
      y = p_.Unary(trial % 2 == 0 ? "relu" : "tanh", p_.BatchNorm(Scale(y, 0.3F), out));
      channels = out;
    }
    p_.Fetch(y);
    SCOPED_TRACE(trial);
    // Wide images, so that the rings hold only a few of their rows.
    ASSERT_EQ(Steps({pick({1, 1, 3}), first_channels, pick({2, 19, 30}), pick({7, 400})}),
              Names{kChain});
  }
}

TEST_F(MergePointwise, TwoInARowBecomeOneIfThatIsLessWork) {
  p_.Fetch(Relu(Add(Pointwise(Pointwise(x_, 6, 20), 20, 6), x_)));
  EXPECT_EQ(Steps({2, 6, 3, 5}), Names{kConv});
}

TEST_F(MergePointwise, NotThroughABottleneckAnActivationAStrideOrPadding) {
  p_.Fetch(Pointwise(Pointwise(x_, 6, 2), 2, 6));
  p_.Fetch(Pointwise(Relu(Pointwise(x_, 6, 20)), 20, 6));
  p_.Fetch(Pointwise(p_.Conv(x_, {20, 6, 1, 1}, {{"strides", Ints{2, 1}}}), 20, 6));
  p_.Fetch(p_.Conv(Pointwise(x_, 6, 20), {6, 20, 1, 1}, {{"paddings", Ints{1, 0}}}));
  EXPECT_EQ(Steps({2, 6, 3, 5}), Names(8, kConv));
}

}  // namespace
}  // namespace skiff::testing
