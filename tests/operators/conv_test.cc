#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

DenseTensor Ones(const DDim& dims) { return Iota(dims, 1, 0); }

TEST(Conv, CorrelatesWithoutFlippingTheFilter) {
  OpTest("conv2d")
      .Input("Input", Iota({1, 1, 3, 3}))
      .Input("Filter", Tensor<float>({2, 1, 2, 2}, {1, 2, 3, 4, 1, 0, 0, -1}))
      .Expect("Output", Tensor<float>({1, 2, 2, 2}, {27, 37, 57, 67, -4, -4, -4, -4}))
      .Run();
}

TEST(Conv, TakesFourPaddingsAsTopBottomLeftRight) {
  OpTest("conv2d")
      .Input("Input", Iota({1, 1, 2, 3}, 1))
      .Input("Filter", Ones({1, 1, 2, 2}))
      .Attr("paddings", Ints{1, 0, 0, 2})
      .Attr("strides", Ints{1, 2})
      .Attr("dilations", Ints{1, 2})
      .Expect("Output", Tensor<float>({1, 1, 2, 2}, {4, 3, 14, 9}))
      .Run();
}

TEST(Conv, SamePaddingIgnoresTheDilation) {
  OpTest("conv2d")
      .Input("Input", Ones({1, 1, 1, 5}))
      .Input("Filter", Ones({1, 1, 1, 3}))
      .Attr("padding_algorithm", "SAME")
      .Attr("dilations", Ints{2, 2})
      .Expect("Output", Tensor<float>({1, 1, 1, 5}, {2, 3, 3, 3, 2}))
      .Run();
}

TEST(Conv, SamePaddingPutsTheOddPixelLast) {
  OpTest("conv2d")
      .Input("Input", Iota({1, 1, 1, 4}, 1))
      .Input("Filter", Ones({1, 1, 1, 3}))
      .Attr("padding_algorithm", "SAME")
      .Attr("strides", Ints{2, 2})
      .Expect("Output", Tensor<float>({1, 1, 1, 2}, {6, 7}))
      .Run();
}

TEST(Conv, KeepsGroupsApartWithChannelsLast) {
  OpTest("conv2d")
      .Input("Input", Iota({2, 1, 1, 4}))
      .Input("Filter", Tensor<float>({2, 2, 1, 1}, {1, 10, 100, 1000}))
      .Attr("groups", 2)
      .Attr("data_format", "NHWC")
      .Expect("Output", Tensor<float>({2, 1, 1, 2}, {10, 3200, 54, 7600}))
      .Run();
}

TEST(Conv, DepthwiseMultipliesChannelsAndIgnoresAnOldBias) {
  OpTest("depthwise_conv2d")
      .Input("Input", Iota({1, 2, 1, 2}, 1))
      .Input("Filter", Iota({4, 1, 1, 1}, 1))
      .Input("Bias", Ones({4}))
      .Attr("groups", 2)
      .Expect("Output", Tensor<float>({1, 4, 1, 2}, {1, 2, 2, 4, 9, 12, 12, 16}))
      .Run();
}

TEST(Conv, SlidesThroughDepth) {
  OpTest("conv3d")
      .Input("Input", Iota({1, 1, 3, 1, 2}))
      .Input("Filter", Tensor<float>({1, 1, 2, 1, 1}, {1, 10}))
      .Expect("Output", Tensor<float>({1, 1, 2, 1, 2}, {20, 31, 42, 53}))
      .Run();
}

TEST(Conv, GivesZerosForNoInputChannels) {
  OpTest("conv2d")
      .Input("Input", Iota({1, 0, 1, 2}))
      .Input("Filter", Iota({1, 0, 1, 1}))
      .Expect("Output", Tensor<float>({1, 1, 1, 2}, {0, 0}))
      .Run();
}

TEST(Conv, RefusesWhatItCannotCompute) {
  const auto refuses = [](const DDim& filter, const char* name, const framework::Attribute& value,
                          const char* pattern) {
    OpTest("conv2d")
        .Input("Input", Iota({1, 2, 3, 3}))
        .Input("Filter", Iota(filter))
        .Attr(name, value)
        .ExpectRefusal(pattern);
  };
  refuses({1, 3, 1, 1}, "groups", 1, "Input has 2 channels.*takes 3");
  refuses({3, 1, 1, 1}, "groups", 2, "does not divide into 2 groups");
  refuses({1, 2, 1}, "groups", 1, "Filter must have rank 4");
  refuses({1, 2, 0, 1}, "groups", 1, "the window is empty");
  refuses({1, 2, 3, 3}, "dilations", Ints{1, 2}, "a window of size 5 does not fit");
  refuses({1, 2, 1, 1}, "strides", Ints{0, 1}, "strides");
  refuses({1, 2, 1, 1}, "paddings", Ints{1, 1, 1}, "paddings");
}

OpTest& WithTwoPixelsAndThreeTaps(OpTest&& test) {
  return test.Input("Input", Tensor<float>({1, 1, 1, 2}, {1, 10}))
      .Input("Filter", Iota({1, 1, 1, 3}, 1))
      .Attr("strides", Ints{1, 2});
}

TEST(ConvTranspose, AddsWindowsThatOverlap) {
  WithTwoPixelsAndThreeTaps(OpTest("conv2d_transpose"))
      .Expect("Output", Tensor<float>({1, 1, 1, 5}, {1, 2, 13, 20, 30}))
      .Run();
}

TEST(ConvTranspose, OutputPaddingRestoresWhatPaddingCropped) {
  WithTwoPixelsAndThreeTaps(OpTest("conv2d_transpose"))
      .Attr("paddings", Ints{0, 1})
      .Attr("output_padding", Ints{0, 1})
      .Expect("Output", Tensor<float>({1, 1, 1, 4}, {2, 13, 20, 30}))
      .Run();
}

TEST(ConvTranspose, OutputSizeChoosesAmongTheSizesThatFit) {
  WithTwoPixelsAndThreeTaps(OpTest("depthwise_conv2d_transpose"))
      .Attr("output_size", Ints{1, 6})
      .Expect("Output", Tensor<float>({1, 1, 1, 6}, {1, 2, 13, 20, 30, 0}))
      .Run();
}

TEST(ConvTranspose, ReadsTheFilterAsInputsByOutputsWithinAGroup) {
  OpTest("conv3d_transpose")
      .Input("Input", Tensor<float>({1, 4, 1, 1, 1}, {1, 10, 100, 1000}))
      .Input("Filter", Iota({4, 2, 1, 1, 1}, 1))
      .Attr("groups", 2)
      .Expect("Output", Tensor<float>({1, 4, 1, 1, 1}, {31, 42, 7500, 8600}))
      .Run();
}

TEST(ConvTranspose, RefusesSizesThatDoNotFit) {
  WithTwoPixelsAndThreeTaps(OpTest("conv2d_transpose"))
      .Attr("output_size", Ints{1, 7})
      .ExpectRefusal("must be from 5 to 6, not 7");
  WithTwoPixelsAndThreeTaps(OpTest("conv2d_transpose"))
      .Attr("output_padding", Ints{0, 2})
      .ExpectRefusal("output_padding 2");
  WithTwoPixelsAndThreeTaps(OpTest("conv2d_transpose"))
      .Attr("paddings", Ints{0, 3})
      .ExpectRefusal("exceeds the output's size");
}

struct ConvCase {
  DDim input;
  DDim filter;
  framework::AttributeMap attrs = {};
};

void CheckGradients(const char* type, const std::vector<ConvCase>& cases) {
  for (const auto& [input, filter, attrs] : cases) {
    SCOPED_TRACE(phi::Format("%s by %s", input, filter));
    OpTest test(type);
    test.Input("Input", Random(input, 1)).Input("Filter", Random(filter, 2));
    for (const auto& [name, value] : attrs) test.Attr(name, value);
    test.CheckGrad({"Input", "Filter"});
  }
}

TEST(ConvGrad, FollowsEveryAttribute) {
  CheckGradients(
      "conv2d",
      {{{2, 3, 5, 6}, {4, 3, 3, 3}, {{"paddings", Ints{1, 1}}}},
       {{2, 4, 7, 6},
        {6, 2, 3, 2},
        {{"groups", 2}, {"strides", Ints{2, 3}}, {"paddings", Ints{2, 0, 1, 3}}}},
       {{1, 2, 8, 7}, {3, 2, 2, 3}, {{"dilations", Ints{3, 2}}, {"strides", Ints{2, 2}}}},
       {{1, 2, 4, 5}, {3, 2, 1, 2}, {{"paddings", Ints{2, 3}}}},
       {{2, 5, 6, 2},
        {3, 2, 3, 3},
        {{"data_format", "NHWC"}, {"padding_algorithm", "SAME"}, {"dilations", Ints{2, 2}}}}});
  CheckGradients("depthwise_conv2d",
                 {{{2, 3, 5, 5}, {3, 1, 3, 3}, {{"groups", 3}, {"strides", Ints{2, 1}}}},
                  {{1, 2, 4, 4}, {4, 1, 2, 2}, {{"groups", 2}}}});
  CheckGradients("conv3d", {{{2, 2, 4, 3, 4},
                             {2, 2, 2, 2, 3},
                             {{"strides", Ints{2, 1, 1}}, {"paddings", Ints{0, 1, 1}}}}});
}

TEST(ConvGrad, TakesEmptyTensors) {
  for (const int stride : {1, 2}) {
    const framework::AttributeMap attrs = {{"strides", Ints{stride, stride}},
                                           {"paddings", Ints{1, 1}}};
    CheckGradients("conv2d", {{{0, 2, 3, 3}, {2, 2, 2, 2}, attrs},
                              {{1, 0, 3, 3}, {2, 0, 2, 2}, attrs},
                              {{1, 2, 3, 3}, {0, 2, 2, 2}, attrs},
                              {{1, 2, 0, 3}, {2, 2, 2, 2}, attrs}});
  }
}

TEST(ConvTransposeGrad, FollowsEveryAttribute) {
  CheckGradients(
      "conv2d_transpose",
      {{{2, 3, 3, 4}, {3, 2, 2, 2}, {{"strides", Ints{2, 2}}}},
       {{1, 4, 3, 3},
        {4, 3, 3, 2},
        {{"groups", 2},
         {"dilations", Ints{3, 1}},
         {"output_padding", Ints{2, 0}},
         {"paddings", Ints{1, 0}}}},
       {{1, 3, 2, 2},
        {2, 2, 3, 3},
        {{"data_format", "NHWC"}, {"padding_algorithm", "SAME"}, {"strides", Ints{2, 3}}}}});
  CheckGradients("depthwise_conv2d_transpose",
                 {{{1, 3, 2, 3},
                   {3, 1, 3, 3},
                   {{"groups", 3}, {"strides", Ints{2, 2}}, {"output_size", Ints{6, 7}}}}});
  CheckGradients("conv3d_transpose",
                 {{{1, 2, 2, 2, 3}, {2, 3, 2, 1, 2}, {{"strides", Ints{2, 1, 2}}}}});
}

}  // namespace
}  // namespace skiff::testing
