#include <cfloat>
#include <cmath>

#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

OpTest& Pooling(OpTest&& test, const char* type, const Ints& ksize, const Ints& strides) {
  return test.Attr("pooling_type", type).Attr("ksize", ksize).Attr("strides", strides);
}

TEST(Pool, MaximumIgnoresThePadding) {
  Pooling(OpTest("pool2d"), "max", {2, 2}, {2, 2})
      .Input("X", Iota({1, 1, 3, 3}, -1, -1))
      .Attr("paddings", Ints{1, 1})
      .Expect("Out", Tensor<float>({1, 1, 2, 2}, {-1, -2, -4, -5}))
      .Run();
}

TEST(Pool, AverageCountsThePaddingUnlessExclusive) {
  for (const bool exclusive : {true, false}) {
    Pooling(OpTest("pool2d"), "avg", {3, 3}, {2, 2})
        .Input("X", Iota({1, 1, 2, 2}, 9, 0))
        .Attr("paddings", Ints{1, 1})
        .Attr("exclusive", exclusive)
        .Expect("Out", Tensor<float>({1, 1, 1, 1}, {exclusive ? 9.0F : 4.0F}))
        .Run();
  }
}

TEST(Pool, CeilModeAveragesOnlyWhatALastWindowCovers) {
  Pooling(OpTest("pool2d"), "avg", {1, 2}, {1, 2})
      .Input("X", Iota({1, 1, 1, 5}))
      .Attr("ceil_mode", true)
      .Attr("exclusive", false)
      .Expect("Out", Tensor<float>({1, 1, 1, 3}, {0.5, 2.5, 4}))
      .Run();
}

TEST(Pool, CeilModeKeepsAWindowThatIsWhollyOutside) {
  for (const auto& [type, outside] : {std::pair{"avg", NAN}, std::pair{"max", -FLT_MAX}}) {
    Pooling(OpTest("pool2d"), type, {1, 1}, {2, 2})
        .Input("X", Iota({1, 1, 2, 4}, 1))
        .Attr("ceil_mode", true)
        .Tolerance(0)
        .Expect("Out", Tensor<float>({1, 1, 2, 3}, {1, 3, outside, outside, outside, outside}))
        .Run();
  }
}

TEST(Pool, AdaptiveWindowsMayOverlap) {
  Pooling(OpTest("pool2d"), "avg", {1, 3}, {1, 1})
      .Input("X", Iota({1, 2, 5, 1}))
      .Attr("adaptive", true)
      .Attr("data_format", "NHWC")
      .Expect("Out", Tensor<float>({1, 1, 3, 1}, {3, 4.5, 6}))
      .Run();
}

TEST(Pool, GlobalPoolingIgnoresTheWindowAndKeepsLoD) {
  Pooling(OpTest("pool2d"), "max", {-1, -1}, {1, 1})
      .Input("X", WithLoD(Iota({2, 2, 2, 3}), {0, 2}))
      .Attr("global_pooling", true)
      .Attr("paddings", Ints{5, 5})
      .Expect("Out", WithLoD(Tensor<float>({2, 2, 1, 1}, {5, 11, 17, 23}), {0, 2}))
      .Run();
}

TEST(Pool, GlobalAverageOfALargeImageStaysAccurate) {
  Pooling(OpTest("pool2d"), "avg", {1, 1}, {1, 1})
      .Input("X", Iota({2, 3, 201, 203}, 0.1, 0))
      .Attr("adaptive", true)
      .Tolerance(1e-6)
      .Expect("Out", Iota({2, 3, 1, 1}, 0.1, 0))
      .Run();
}

// On a ramp, a window's maximum is its last element and its average is its centre.
TEST(Pool, FillsWholeAndPartialVectors) {
  for (const int64_t channels : {1, 3, 8, 21}) {
    Floats maxima;
    Floats averages;
    for (int64_t i = 0; i < channels * 2 * 3; ++i) {
      const int64_t corner = i / 6 * 49 + i / 3 % 2 * 2 * 7 + i % 3 * 2;
      maxima.push_back(static_cast<float>(corner + 30));
      averages.push_back(static_cast<float>(corner + 15));
    }
    for (const auto& [type, want] : {std::pair{"max", maxima}, std::pair{"avg", averages}}) {
      Pooling(OpTest("pool2d"), type, {5, 3}, {2, 2})
          .Input("X", Iota({1, channels, 7, 7}))
          .Expect("Out", Tensor<float>({1, channels, 2, 3}, want))
          .Run();
    }
  }
}

TEST(Pool, GivesNothingWhereAWindowJustFailsToFit) {
  Pooling(OpTest("pool2d"), "max", {3, 1}, {1, 1})
      .Input("X", Iota({1, 1, 2, 2}))
      .Expect("Out", Iota({1, 1, 0, 2}))
      .Run();
}

TEST(Pool, SlidesThroughDepth) {
  Pooling(OpTest("pool3d"), "avg", {2, 1, 2}, {1, 1, 1})
      .Input("X", Iota({1, 1, 3, 1, 2}))
      .Expect("Out", Tensor<float>({1, 1, 2, 1, 1}, {1.5, 3.5}))
      .Run();
}

TEST(Pool, RefusesWhatItCannotCompute) {
  const DenseTensor x = Iota({1, 1, 2, 2});
  Pooling(OpTest("pool2d"), "max", {0, 1}, {1, 1}).Input("X", x).ExpectRefusal("must be positive");
  Pooling(OpTest("pool2d"), "max", {-1, 1}, {1, 1}).Input("X", x).ExpectRefusal("must be positive");
  Pooling(OpTest("pool2d"), "max", {5, 1}, {1, 1}).Input("X", x).ExpectRefusal("does not fit");
  Pooling(OpTest("pool2d"), "max", {1, 1}, {1, 0}).Input("X", x).ExpectRefusal("strides");
  Pooling(OpTest("pool2d"), "sum", {1, 1}, {1, 1}).Input("X", x).ExpectRefusal("pooling_type");
  Pooling(OpTest("pool3d"), "max", {1, 1, 1}, {1, 1, 1}).Input("X", x).ExpectRefusal("rank 5");
}

TEST(MaxPoolWithIndex, GivesTheFirstOfEqualMaxima) {
  OpTest("max_pool2d_with_index")
      .Input("X", Tensor<float>({1, 1, 2, 3}, {1, 5, 0, 5, 2, 7}))
      .Attr("ksize", Ints{2, 2})
      .Expect("Out", Tensor<float>({1, 1, 1, 2}, {5, 7}))
      .Expect("Mask", Tensor<int32_t>({1, 1, 1, 2}, {1, 5}))
      .Run();
}

TEST(MaxPoolWithIndex, CountsPositionsWithinEachChannel) {
  OpTest("max_pool3d_with_index")
      .Input("X", Iota({1, 2, 3, 1, 2}))
      .Attr("ksize", Ints{2, 1, 1})
      .Attr("adaptive", true)
      .Expect("Out", Tensor<float>({1, 2, 2, 1, 1}, {3, 5, 9, 11}))
      .Expect("Mask", Tensor<int32_t>({1, 2, 2, 1, 1}, {3, 5, 3, 5}))
      .Run();
}

TEST(PoolGrad, FollowsEveryKindOfWindow) {
  const std::vector<framework::AttributeMap> variants = {
      {},
      {{"ksize", Ints{2, 3}}, {"ceil_mode", true}},
      {{"paddings", Ints{1, 0, 0, 1}}, {"exclusive", false}},
      {{"paddings", Ints{1, 1}}, {"ceil_mode", true}},
      {{"padding_algorithm", "SAME"}, {"data_format", "NHWC"}},
      {{"adaptive", true}},
      {{"global_pooling", true}}};
  for (const char* type : {"max", "avg"}) {
    for (const auto& attrs : variants) {
      OpTest test("pool2d");
      test.Attr("pooling_type", type).Attr("ksize", Ints{3, 2}).Attr("strides", Ints{2, 3});
      for (const auto& [name, value] : attrs) test.Attr(name, value);
      test.Input("X", Random({2, 9, 8, 7}, 1)).CheckGrad();
    }
    Pooling(OpTest("pool3d"), type, {2, 2, 3}, {1, 2, 2})
        .Input("X", Random({1, 2, 3, 4, 5}, 2))
        .CheckGrad();
  }
}

TEST(PoolGrad, GivesATieToTheFirstMaximumOfEachWindow) {
  Pooling(OpTest("pool2d_grad"), "max", {2, 2}, {1, 1})
      .Input("X", Tensor<float>({1, 2, 2, 3}, {0, 5, 5, 5, 5, 0, 1, 1, 1, 1, 1, 1}))
      .Input("Out", Tensor<float>({1, 2, 1, 2}, {5, 5, 1, 1}))
      .Input("Out@GRAD", Iota({1, 2, 1, 2}, 1))
      .Expect("X@GRAD", Tensor<float>({1, 2, 2, 3}, {0, 3, 0, 0, 0, 0, 3, 4, 0, 0, 0, 0}))
      .Run();
}

TEST(PoolGrad, FollowsTheMaskAndRefusesOneThatLeavesTheImage) {
  OpTest("max_pool2d_with_index")
      .Input("X", Random({2, 2, 4, 5}, 1))
      .Attr("ksize", Ints{2, 3})
      .CheckGrad();
  OpTest("max_pool3d_with_index")
      .Input("X", Random({1, 2, 3, 3, 3}, 1))
      .Attr("ksize", Ints{2, 2, 2})
      .CheckGrad();
  OpTest("max_pool2d_with_index_grad")
      .Input("X", Iota({1, 1, 2, 2}))
      .Input("Mask", Tensor<int>({1, 1, 1, 1}, {4}))
      .Input("Out@GRAD", Iota({1, 1, 1, 1}))
      .Attr("ksize", Ints{2, 2})
      .ExpectRefusal("Mask has the position 4");
}

}  // namespace
}  // namespace skiff::testing
