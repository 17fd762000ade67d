#include "tests/operators/fusion/pass_test.h"

namespace skiff::testing {
namespace {

constexpr const char* kFused = "fused_upsample";
constexpr int64_t kChannels = 19;

class Pyramid : public PassTest {
 protected:
  // A convolution, so that the channels are known.
  std::string Image(const std::string& name, int64_t batch, int64_t height, int64_t width) {
    feeds_[name] = Random({batch, 2, height, width}, static_cast<int>(feeds_.size()));
    return p_.Unary("relu", p_.Conv(p_.Input(name, 4), {kChannels, 2, 1, 1}));
  }
  std::string Up(const std::string& x, float scale, AttributeMap attrs = {}) {
    attrs.insert(
        {{"scale", Floats{scale}}, {"interp_method", "nearest"}, {"align_corners", false}});
    return p_.Unary("nearest_interp_v2", x, std::move(attrs));
  }
  std::string Gate(const std::string& x) {
    const auto mean =
        p_.Unary("pool2d", x, {{"pooling_type", "avg"}, {"ksize", Ints{1, 1}}, {"adaptive", true}});
    return p_.Unary("hard_sigmoid", p_.Conv(mean, {kChannels, kChannels, 1, 1}));
  }
  std::string Join(const Names& parts, int axis = 1) {
    return p_.Op("concat", {{"X", parts}}, {{"axis", axis}});
  }
  std::string Window(const std::string& x, int64_t parts, int window, AttributeMap attrs = {}) {
    attrs.emplace("paddings", Ints{window / 2, window / 2});
    return p_.Unary("relu",
                    p_.BatchNorm(p_.Conv(x, {11, parts * kChannels, window, window}, attrs), 11));
  }

  FeedMap feeds_;
};

using UpsampleAdd = Pyramid;
using ConvolveBeforeUpsampling = Pyramid;

TEST_F(UpsampleAdd, TakesInASqueezeExciteWithItsShortcut) {
  const auto x = Image("x", 2, 6, 10);
  p_.Fetch(Add(Add(x, Multiply(x, Gate(x))), Up(Image("low", 2, 3, 5), 2)));
  Names steps = CheckedSteps(feeds_);
  std::erase(steps, "transfer_layout");
  std::erase(steps, "fused_conv2d");
  EXPECT_EQ(steps, (Names{"pool2d", kFused}));
}

TEST_F(UpsampleAdd, EitherSideMayBroadcast) {
  p_.Fetch(Add(Up(Image("a", 1, 2, 3), 4), Image("b", 3, 1, 12)));
  p_.Fetch(Add(Image("c", 1, 4, 1), Up(Image("d", 2, 2, 3), 2)));
  EXPECT_EQ(CountSteps(kFused, feeds_), 2);
}

TEST_F(UpsampleAdd, LeavesOtherResizesAndThoseThatAreSeen) {
  const auto low = Image("low", 1, 2, 2);
  const auto x = Image("x", 1, 4, 4);
  p_.Fetch(Add(x, Up(low, 2, {{"align_corners", true}})));
  p_.Fetch(Add(x, Up(low, 2, {{"interp_method", "bilinear"}})));
  p_.Fetch(Add(Image("wide", 1, 4, 8), Up(low, 2, {{"scale", Floats{2, 4}}})));
  p_.Fetch(Add(Image("large", 1, 6, 6), Up(low, 3)));
  const auto seen = Up(low, 2);
  p_.Fetch(seen);
  p_.Fetch(Add(x, seen));
  EXPECT_EQ(CountSteps(kFused, feeds_), 0);
}

TEST_F(UpsampleAdd, RefusesImagesOfOtherSizes) {
  p_.Fetch(Add(Image("x", 1, 5, 4), Up(Image("low", 1, 2, 2), 2)));
  ExpectRefusedEitherWay(feeds_, "broadcast");
}

TEST_F(UpsampleAdd, AShortcutFromAnotherTensorIsNotFolded) {
  const auto x = Image("x", 1, 3, 3);
  p_.Fetch(Add(Image("y", 1, 3, 3), Multiply(x, Gate(x))));
  EXPECT_EQ(CountSteps("elementwise_add", feeds_), 1);
}

TEST_F(ConvolveBeforeUpsampling, ServesEveryPointwiseReader) {
  const auto joined = Join({Up(Image("low", 2, 3, 5), 2), Image("x", 2, 6, 10)});
  p_.Fetch(Window(joined, 2, 1));
  p_.Fetch(Window(joined, 2, 1));
  EXPECT_EQ(CountSteps(kFused, feeds_), 2);
  EXPECT_EQ(CountSteps("concat", feeds_), 0);
}

TEST_F(ConvolveBeforeUpsampling, ShiftsEachTapOfAWindowToItsPlace) {
  const auto joined = Join({Up(Image("a", 2, 1, 2), 8), Image("x", 2, 8, 16),
                            Up(Image("b", 2, 2, 4), 4), Up(Image("c", 2, 4, 8), 2)});
  p_.Fetch(Window(joined, 4, 3));
  EXPECT_EQ(CountSteps(kFused, feeds_), 1);
}

TEST_F(ConvolveBeforeUpsampling, LeavesOtherWindowsAxesAndReaders) {
  const auto low = Image("low", 1, 2, 2);
  const auto x = Image("x", 1, 8, 8);
  p_.Fetch(Window(Join({Up(low, 4), x}), 2, 3, {{"strides", Ints{2, 2}}}));
  p_.Fetch(Window(Join({Up(low, 4), x}), 2, 3, {{"paddings", Ints{0, 0}}}));
  p_.Fetch(Window(Join({Up(low, 4), x}), 2, 5));
  p_.Fetch(Window(Join({Up(low, 4), x}, 2), 1, 1));
  const auto seen = Join({Up(low, 4), x});
  p_.Fetch(Window(seen, 2, 1));
  p_.Fetch(p_.Unary("exp", seen));
  EXPECT_EQ(CountSteps(kFused, feeds_), 0);
}

TEST_F(ConvolveBeforeUpsampling, WhatConcatWouldRefuseIsNotBroadcast) {
  p_.Fetch(Window(Join({Up(Image("low", 1, 1, 2), 2), Image("x", 1, 1, 4)}), 2, 1));
  ExpectRefusedEitherWay(feeds_, "join");
}

}  // namespace
}  // namespace skiff::testing
