#include <string>

#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

DenseTensor Row(const Floats& values) {
  return Tensor<float>({1, 1, 1, std::ssize(values)}, values);
}

OpTest& Resizing(OpTest&& test, const std::string& method, const DenseTensor& x) {
  return test.Input("X", x).Attr("interp_method", method).Attr("align_corners", false);
}

OpTest& Nearest(OpTest&& test) { return Resizing(std::move(test), "nearest", Row({0, 1, 2, 3})); }

TEST(Interpolate, BilinearHasThreeWaysToAlign) {
  const auto check = [](bool align_corners, int align_mode, const Floats& want) {
    for (const char* type : {"bilinear_interp", "bilinear_interp_v2"}) {
      Resizing(OpTest(type), "bilinear", Row({0, 1}))
          .Attr("out_h", 1)
          .Attr("out_w", 4)
          .Attr("align_corners", align_corners)
          .Attr("align_mode", align_mode)
          .Expect("Out", Row(want))
          .Run();
    }
  };
  check(true, 1, {0, 1.0F / 3, 2.0F / 3, 1});
  check(false, 0, {0, 0.25, 0.75, 1});
  check(false, 1, {0, 0.5, 1, 1});
}

TEST(Interpolate, ScaleWinsOverTheFixedSizeAtEitherWidth) {
  for (const framework::Attribute& scale :
       {framework::Attribute(Floats{1, 1.5}), framework::Attribute(std::vector<double>{1, 1.5})}) {
    Nearest(OpTest("nearest_interp_v2"))
        .Attr("out_h", 6)
        .Attr("out_w", 7)
        .Attr("scale", scale)
        .Expect("Out", Row({0, 0, 1, 2, 2, 3}))
        .Run();
  }
}

TEST(Interpolate, OutSizeWinsOverScaleWhichStillSetsTheStep) {
  Nearest(OpTest("nearest_interp_v2"))
      .Input("OutSize", Tensor<int32_t>({2}, {1, 5}))
      .Attr("scale", Floats{2, 2})
      .Expect("Out", Row({0, 0, 1, 1, 2}))
      .Run();
}

TEST(Interpolate, AStepThatLeavesTheImageStopsAtItsEdge) {
  Nearest(OpTest("nearest_interp_v2"))
      .Input("OutSize", Tensor<int32_t>({2}, {1, 5}))
      .Attr("scale", Floats{0.5, 0.5})
      .Expect("Out", Row({0, 2, 3, 3, 3}))
      .Run();
}

TEST(Interpolate, SizeTensorWinsOverEverything) {
  Nearest(OpTest("nearest_interp_v2"))
      .Input("SizeTensor", Tensor<int32_t>({1}, {1}))
      .Input("SizeTensor", Tensor<int32_t>({}, {5}))
      .Input("OutSize", Tensor<int32_t>({2}, {9, 9}))
      .Attr("scale", Floats{2, 2})
      .Expect("Out", Row({0, 0, 1, 2, 3}))
      .Run();
}

TEST(Interpolate, OnlyVersionTwoStepsByTheScale) {
  Nearest(OpTest("nearest_interp_v2"))
      .Input("Scale", Tensor<float>({1}, {1.7F}))
      .Expect("Out", Row({0, 0, 1, 1, 2, 2}))
      .Run();
  Nearest(OpTest("nearest_interp"))
      .Attr("scale", 1.7F)
      .Expect("Out", Row({0, 0, 1, 2, 2, 3}))
      .Run();
}

TEST(Interpolate, RoundsAScaledSizeAsFloat) {
  Resizing(OpTest("nearest_interp_v2"), "nearest", Iota({1, 1, 1, 10}))
      .Attr("scale", Floats{1, 0.7F})
      .Expect("Out", Row({0, 1, 2, 4, 5, 7, 8}))
      .Run();
}

TEST(Interpolate, NearestWithAlignedCornersRoundsHalvesUp) {
  Resizing(OpTest("nearest_interp_v2"), "nearest", Iota({1, 2, 1, 2}))
      .Attr("align_corners", true)
      .Attr("data_layout", "NHWC")
      .Attr("out_h", 3)
      .Attr("out_w", 1)
      .Expect("Out", Tensor<float>({1, 3, 1, 2}, {0, 1, 2, 3, 2, 3}))
      .Run();
}

TEST(Interpolate, AnUnchangedSizeCopiesWhateverTheScale) {
  Resizing(OpTest("bilinear_interp_v2"), "bilinear", Row({0, 5, 1}))
      .Attr("scale", Floats{1.2F, 1.2F})
      .Expect("Out", Row({0, 5, 1}))
      .Run();
}

// With aligned corners, a ramp stays a ramp, whether it grows or shrinks.
TEST(Interpolate, BilinearFillsWholeAndPartialVectors) {
  for (const int64_t channels : {1, 2, 8, 21}) {
    for (const int64_t size : {2, 9}) {
      Floats want;
      for (int64_t i = 0; i < 2 * channels * size * size; ++i) {
        const int64_t plane = i / (size * size);
        const int64_t along = i / size % size * 5 + i % size;
        want.push_back(static_cast<float>(plane * 25) + 4.0F * along / (size - 1.0F));
      }
      OpTest("bilinear_interp_v2")
          .Input("X", Iota({2, channels, 5, 5}))
          .Attr("out_h", size)
          .Attr("out_w", size)
          .Expect("Out", Tensor<float>({2, channels, size, size}, want))
          .Run();
    }
  }
}

TEST(Interpolate, LinearAndTrilinearTakeOtherRanks) {
  for (const std::string version : {"", "_v2"}) {
    Resizing(OpTest("linear_interp" + version), "linear", Iota({1, 1, 2}))
        .Attr("out_w", 4)
        .Expect("Out", Tensor<float>({1, 1, 4}, {0, 0.5, 1, 1}))
        .Run();
    Resizing(OpTest("trilinear_interp" + version), "trilinear", Iota({1, 1, 2, 1, 2}))
        .Input("OutSize", Tensor<int32_t>({3}, {3, 1, 3}))
        .Attr("align_corners", true)
        .Expect("Out", Tensor<float>({1, 1, 3, 1, 3}, {0, 0.5, 1, 1, 1.5, 2, 2, 2.5, 3}))
        .Run();
  }
}

TEST(Interpolate, TakesNcdhwForChannelsLastAsPaddleDoes) {
  Resizing(OpTest("nearest_interp_v2"), "nearest", Iota({1, 1, 1, 1, 2}))
      .Attr("data_layout", "NCDHW")
      .Attr("scale", Floats{2, 1, 1})
      .Expect("Out", Tensor<float>({1, 2, 1, 1, 2}, {0, 1, 0, 1}))
      .Run();
}

TEST(Interpolate, BicubicOvershootsAtAnEdge) {
  for (const char* type : {"bicubic_interp", "bicubic_interp_v2"}) {
    Resizing(OpTest(type), "bicubic", Row({0, 1}))
        .Attr("out_h", 1)
        .Attr("out_w", 4)
        .Expect("Out", Row({-0.10546875, 0.2265625, 0.7734375, 1.10546875}))
        .Run();
  }
}

TEST(Interpolate, RefusesWhatItCannotCompute) {
  const char* type = "nearest_interp_v2";
  Nearest(OpTest(type)).ExpectRefusal("sizes must be positive");
  Nearest(OpTest(type)).Attr("scale", Floats{0.5, 0.5}).ExpectRefusal("sizes must be positive");
  Nearest(OpTest(type)).Attr("scale", Floats{1e30F, 1}).ExpectRefusal("too large");
  Nearest(OpTest(type))
      .Input("OutSize", Tensor<int32_t>({3}, {1, 1, 1}))
      .ExpectRefusal("2 spatial dimensions");
  Resizing(OpTest(type), "trilinear", Row({1})).ExpectRefusal("rank 5");
  Resizing(OpTest(type), "nearest", Row({})).Attr("out_h", 1).ExpectRefusal("no pixels");
}

}  // namespace
}  // namespace skiff::testing
