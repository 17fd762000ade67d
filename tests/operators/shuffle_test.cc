#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

TEST(PixelShuffle, SpreadsChannelsOverSquaresAndUnshuffleUndoesIt) {
  const auto check = [](const char* format, const DenseTensor& deep, const DenseTensor& wide) {
    OpTest("pixel_shuffle")
        .Input("X", deep)
        .Attr("upscale_factor", 2)
        .Attr("data_format", format)
        .Expect("Out", wide)
        .Run();
    OpTest("pixel_unshuffle")
        .Input("X", wide)
        .Attr("downscale_factor", 2)
        .Attr("data_format", format)
        .Expect("Out", deep)
        .Run();
  };
  check("NCHW", Iota({1, 4, 1, 2}), Tensor<float>({1, 1, 2, 4}, {0, 2, 1, 3, 4, 6, 5, 7}));
  check("NHWC", Iota({1, 1, 1, 8}), Tensor<float>({1, 2, 2, 2}, {0, 4, 1, 5, 2, 6, 3, 7}));
}

TEST(ChannelShuffle, InterleavesTwoGroups) {
  OpTest("shuffle_channel")
      .Input("X", Iota({1, 6, 1, 2}))
      .Attr("group", 2)
      .Expect("Out", Tensor<float>({1, 6, 1, 2}, {0, 1, 6, 7, 2, 3, 8, 9, 4, 5, 10, 11}))
      .Run();
}

TEST(ChannelShuffle, TakesFromEachGroupInTurnWithChannelsLast) {
  OpTest("channel_shuffle")
      .Input("X", Iota({1, 2, 1, 6}))
      .Attr("groups", 3)
      .Attr("data_format", "NHWC")
      .Expect("Out", Tensor<float>({1, 2, 1, 6}, {0, 2, 4, 1, 3, 5, 6, 8, 10, 7, 9, 11}))
      .Run();
}

TEST(Shuffle, RefusesSizesThatDoNotDivide) {
  const DenseTensor x = Iota({1, 6, 3, 2});
  OpTest("pixel_shuffle").Input("X", x).Attr("upscale_factor", 2).ExpectRefusal("multiple of 4");
  OpTest("pixel_unshuffle").Input("X", x).Attr("downscale_factor", 2).ExpectRefusal("height, 3");
  OpTest("channel_shuffle").Input("X", x).Attr("groups", 4).ExpectRefusal("multiple of 4");
  OpTest("shuffle_channel").Input("X", x).Attr("group", 0).ExpectRefusal("group");
}

TEST(Unfold, TakesPaddingsAsTopLeftBottomRight) {
  OpTest("unfold")
      .Input("X", Iota({1, 1, 2, 3}, 1))
      .Attr("kernel_sizes", Ints{2, 2})
      .Attr("strides", Ints{1, 2})
      .Attr("paddings", Ints{0, 1, 0, 0})
      .Expect("Y", Tensor<float>({1, 4, 2}, {0, 2, 1, 3, 0, 5, 4, 6}))
      .Run();
}

}  // namespace
}  // namespace skiff::testing
