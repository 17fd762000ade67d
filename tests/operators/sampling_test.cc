#include <cmath>

#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

TEST(AffineGrid, AppliesThetaToPixelCentres) {
  OpTest("affine_grid")
      .Input("Theta", Tensor<float>({1, 2, 3}, {2, 0, 10, 1, 4, 0}))
      .Input("OutputShape", Tensor<int32_t>({4}, {1, 3, 2, 2}))
      .Attr("output_shape", Ints{})
      .Attr("align_corners", false)
      .Expect("Output", Tensor<float>({1, 2, 2, 2}, {9, -2.5, 11, -1.5, 9, 1.5, 11, 2.5}))
      .Run();
}

TEST(AffineGrid, RefusesThetaOfAnotherRank) {
  OpTest("affine_grid")
      .Input("Theta", Iota({1, 2, 3}))
      .Attr("output_shape", Ints{1, 1, 2, 2, 2})
      .ExpectRefusal("Theta must have shape");
}

// Reads the row {10, 20, 30} at these values of x.
OpTest& SamplingRow(OpTest&& test, const Floats& xs) {
  Floats grid;
  for (const float x : xs) grid.insert(grid.end(), {x, 0});
  return test.Input("X", Iota({1, 1, 1, 3}, 10, 10))
      .Input("Grid", Tensor<float>({1, 1, std::ssize(xs), 2}, grid));
}

TEST(GridSampler, PadsInThreeWays) {
  const auto check = [](const char* padding, const Floats& want) {
    SamplingRow(OpTest("grid_sampler"), {-1.5, 0.5, 3})
        .Attr("padding_mode", padding)
        .Expect("Output", Tensor<float>({1, 1, 1, 3}, want))
        .Run();
  };
  check("zeros", {5, 25, 0});
  check("border", {10, 25, 30});
  check("reflection", {15, 25, 10});
}

TEST(GridSampler, PositionsThatAreHugeOrNotNumbersLieOutside) {
  SamplingRow(OpTest("grid_sampler"), {NAN, 1e30F, -INFINITY})
      .Expect("Output", Tensor<float>({1, 1, 1, 3}, {0, 0, 0}))
      .Run();
}

TEST(GridSampler, NearestRoundsHalvesAwayFromZero) {
  SamplingRow(OpTest("grid_sampler"), {-1.5, -0.5, 0.4F})
      .Attr("mode", "nearest")
      .Expect("Output", Tensor<float>({1, 1, 1, 3}, {0, 20, 20}))
      .Run();
}

TEST(GridSampler, NearestRoundsHalvesToEvenInPaddle3) {
  SamplingRow(OpTest("grid_sampler"), {-1.5, -0.5, 0.5})
      .Attr("mode", "nearest")
      .Attr("halves_to_even", true)
      .Expect("Output", Tensor<float>({1, 1, 1, 3}, {10, 10, 30}))
      .Run();
}

TEST(GridSampler, NearestInAVolumeEndsAtTheOutermostCentresInPaddle2) {
  OpTest("grid_sampler")
      .Input("X", Iota({1, 1, 1, 1, 3}, 10, 10))
      .Input("Grid", Tensor<float>({1, 1, 1, 2, 3}, {0.75, 0, 0, 1.25, 0, 0}))
      .Attr("mode", "nearest")
      .Expect("Output", Tensor<float>({1, 1, 1, 1, 2}, {30, 0}))
      .Run();
}

TEST(GridSampler, BlendsEightNeighboursInAVolume) {
  OpTest("grid_sampler")
      .Input("X", Iota({1, 2, 2, 2, 2}))
      .Input("Grid", Tensor<float>({1, 1, 1, 1, 3}, {0, 0.25, -0.25}))
      .Attr("align_corners", false)
      .Expect("Output", Tensor<float>({1, 2, 1, 1, 1}, {3, 11}))
      .Run();
}

TEST(GridSampler, RefusesAGridOfAnotherBatch) {
  OpTest("grid_sampler")
      .Input("X", Iota({2, 1, 2, 2}))
      .Input("Grid", Iota({1, 1, 1, 2}))
      .ExpectRefusal("Grid must have shape");
}

// One window, whose first tap moves half a pixel down and whose second moves half off the image.
OpTest& WithMovedTaps(OpTest&& test) {
  return test.Input("Input", Iota({1, 1, 2, 2}, 1))
      .Input("Offset", Tensor<float>({1, 4, 1, 1}, {0.5, 0, 0, 0.5}))
      .Input("Filter", Tensor<float>({1, 1, 1, 2}, {1, 10}))
      .Attr("strides", Ints{2, 2});
}

TEST(DeformableConv, ReadsMovedTapsBilinearly) {
  WithMovedTaps(OpTest("deformable_conv_v1"))
      .Expect("Output", Tensor<float>({1, 1, 1, 1}, {12}))
      .Run();
}

TEST(DeformableConv, WeighsTapsByTheMask) {
  WithMovedTaps(OpTest("deformable_conv"))
      .Input("Mask", Tensor<float>({1, 2, 1, 1}, {0.5, 3}))
      .Expect("Output", Tensor<float>({1, 1, 1, 1}, {31}))
      .Run();
}

TEST(DeformableConv, RefusesOffsetsAndMasksThatDoNotMatchTheWindows) {
  WithMovedTaps(OpTest("deformable_conv"))
      .Input("Mask", Iota({1, 1, 1, 1}))
      .ExpectRefusal("Mask must have shape");
  WithMovedTaps(OpTest("deformable_conv_v1"))
      .Attr("paddings", Ints{1, 1})
      .ExpectRefusal("Offset must have shape");
}

}  // namespace
}  // namespace skiff::testing
