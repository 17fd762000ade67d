#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

TEST(Pad, SurroundsEachDimensionWithTheValue) {
  OpTest("pad")
      .Input("X", Iota({1, 2, 1}, 1))
      .Attr("paddings", Ints{0, 0, 1, 0, 0, 1})
      .Attr("pad_value", 9.0F)
      .Expect("Out", Tensor<float>({1, 3, 2}, {9, 9, 1, 9, 2, 9}))
      .Run();
}

TEST(Pad, FillsAroundAnEmptyTensor) {
  OpTest("pad")
      .Input("X", Iota({0}))
      .Attr("paddings", Ints{1, 1})
      .Expect("Out", Tensor<float>({2}, {0, 0}))
      .Run();
}

TEST(Pad, Pad3dStartsFromTheWidthInEveryMode) {
  const auto check = [](const char* mode, const Floats& want) {
    OpTest("pad3d")
        .Input("X", Iota({1, 1, 1, 1, 3}, 1))
        .Attr("paddings", Ints{2, 1, 0, 0, 0, 0})
        .Attr("mode", mode)
        .Attr("value", 7.0F)
        .Expect("Out", Tensor<float>({1, 1, 1, 1, 6}, want))
        .Run();
  };
  check("constant", {7, 7, 1, 2, 3, 7});
  check("reflect", {3, 2, 1, 2, 3, 2});
  check("replicate", {1, 1, 1, 2, 3, 3});
  check("circular", {2, 3, 1, 2, 3, 1});
}

TEST(Pad, CircularWrapsMoreThanOnceAndNegativeCrops) {
  OpTest("pad3d")
      .Input("X", Iota({1, 2, 1, 2, 1}))
      .Input("Paddings", Tensor<int32_t>({6}, {-1, 0, 0, 0, 3, 0}))
      .Attr("paddings", Ints(6, 0))
      .Attr("mode", "circular")
      .Attr("data_format", "NDHWC")
      .Expect("Out", Tensor<float>({1, 5, 1, 1, 1}, {3, 1, 3, 1, 3}))
      .Run();
}

TEST(Pad, Pad2dStartsFromTheHeightAndFillsCorners) {
  OpTest("pad2d")
      .Input("X", Iota({1, 2, 1, 2}))
      .Attr("paddings", Ints{1, 0, 0, 1})
      .Attr("mode", "edge")
      .Expect("Out", Tensor<float>({1, 2, 2, 3}, {0, 1, 1, 0, 1, 1, 2, 3, 3, 2, 3, 3}))
      .Run();
}

TEST(Pad, RefusesWhatItCannotCompute) {
  OpTest("pad").Input("X", Iota({2, 2})).Attr("paddings", Ints{1, 1}).ExpectRefusal("two numbers");
  const auto refuses = [](int64_t height, int top, const char* mode, const char* pattern) {
    OpTest("pad2d")
        .Input("X", Iota({1, 1, height, 2}))
        .Attr("paddings", Ints{top, 0, 0, 0})
        .Attr("mode", mode)
        .ExpectRefusal(pattern);
  };
  refuses(2, 2, "reflect", "too small to reflect");
  refuses(0, 1, "edge", "only with a constant");
  refuses(2, -3, "constant", "cannot be padded");
}

}  // namespace
}  // namespace skiff::testing
