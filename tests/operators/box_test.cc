#include <cmath>

#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

const float kLog2 = std::log(2.0F);

OpTest& OnOneCell(OpTest&& test) {
  return test.Input("Input", Iota({1, 1, 1, 1}))
      .Input("Image", Iota({1, 1, 8, 16}))
      .Attr("min_sizes", Floats{4})
      .Attr("variances", Floats{1, 2, 3, 4});
}

TEST(PriorBox, ListsDistinctRatiosAndThenTheMaxSize) {
  OnOneCell(OpTest("prior_box"))
      .Attr("max_sizes", Floats{36})
      .Attr("aspect_ratios", Floats{1, 4, 0.25})
      .Expect("Boxes", Tensor<float>({1, 1, 4, 4}, {0.375, 0.25, 0.625, 0.75,  //
                                                    0.25, 0.375, 0.75, 0.625,  //
                                                    0.4375, 0, 0.5625, 1,      //
                                                    0.125, 0, 0.875, 1}))
      .Expect("Variances",
              Tensor<float>({1, 1, 4, 4}, {1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 3, 4}))
      .Run();
}

TEST(PriorBox, PutsTheMaxSizeSecondOnRequest) {
  OnOneCell(OpTest("prior_box"))
      .Attr("max_sizes", Floats{36})
      .Attr("aspect_ratios", Floats{4})
      .Attr("flip", false)
      .Attr("clip", false)
      .Attr("step_w", 16.0F)
      .Attr("step_h", 8.0F)
      .Attr("offset", 0.25F)
      .Attr("min_max_aspect_ratios_order", true)
      .Expect("Boxes", Tensor<float>({1, 1, 3, 4}, {0.125, 0, 0.375, 0.5,    //
                                                    -0.125, -0.5, 0.625, 1,  //
                                                    0, 0.125, 0.5, 0.375}))
      .Run();
}

TEST(PriorBox, RefusesListsOfTheWrongLength) {
  OnOneCell(OpTest("prior_box")).Attr("max_sizes", Floats{5, 6}).ExpectRefusal("as long as");
  OnOneCell(OpTest("prior_box")).Attr("variances", Floats{1}).ExpectRefusal("variances");
}

OpTest& WithTwoPriors(OpTest&& test) {
  return test.Input("PriorBox", Tensor<float>({2, 4}, {0, 0, 2, 2, 0, 0, 4, 8}));
}

TEST(BoxCoder, EncodesEachTargetAgainstEachPrior) {
  WithTwoPriors(OpTest("box_coder"))
      .Input("TargetBox", WithLoD(Tensor<float>({1, 4}, {0, 0, 4, 4}), {0, 1}))
      .Attr("variance", Floats{0.5, 0.25, 1, 2})
      .Expect(
          "OutputBox",
          WithLoD(Tensor<float>({1, 2, 4}, {1, 2, kLog2, kLog2 / 2, 0, -1, 0, -kLog2 / 2}), {0, 1}))
      .Run();
}

TEST(BoxCoder, DecodesAlongEitherAxis) {
  for (int axis : {0, 1}) {
    const DDim dims = axis == 0 ? DDim{1, 2, 4} : DDim{2, 1, 4};
    WithTwoPriors(OpTest("box_coder"))
        .Input("PriorBoxVar", Tensor<float>({2, 4}, {1, 1, 1, 1, 2, 2, 1, 1}))
        .Input("TargetBox", Tensor<float>(dims, {0, 0, kLog2, 0, 1, 0, 0, 0}))
        .Attr("code_type", "decode_center_size")
        .Attr("box_normalized", false)
        .Attr("axis", axis)
        .Expect("OutputBox", Tensor<float>(dims, {-1.5, 0, 3.5, 2, 10, 0, 14, 8}))
        .Run();
  }
}

TEST(BoxCoder, RefusesOffsetsThatHaveNoPrior) {
  WithTwoPriors(OpTest("box_coder"))
      .Input("TargetBox", Iota({1, 3, 4}))
      .Attr("code_type", "decode_center_size")
      .ExpectRefusal("TargetBox must have shape");
}

OpTest& WithOneAnchor(OpTest&& test) {
  return test.Input("ImgSize", Tensor<int32_t>({1, 2}, {32, 128}))
      .Attr("anchors", Ints{16, 8})
      .Attr("class_num", 1);
}

TEST(YoloBox, ClipsConfidentBoxesAndZeroesTheRest) {
  WithOneAnchor(OpTest("yolo_box"))
      .Input("X", Tensor<float>({1, 6, 1, 2}, {0, 0, 0, 0, 0, 2 * kLog2, 0, 0, -9, 0, 0, 0}))
      .Expect("Boxes", Tensor<float>({1, 2, 4}, {0, 0, 0, 0, 32, 12, 127, 20}))
      .Expect("Scores", Tensor<float>({1, 2, 1}, {0, 0.25}))
      .Run();
}

TEST(YoloBox, BlendsPredictedIouIntoConfidence) {
  WithOneAnchor(OpTest("yolo_box"))
      .Input("X", Tensor<float>({1, 7, 1, 1}, {-std::log(3.0F), 50, 0, 0, 0, 50, 50}))
      .Attr("iou_aware", true)
      .Attr("scale_x_y", 2.0F)
      .Attr("clip_bbox", false)
      .Expect("Boxes", Tensor<float>({1, 1, 4}, {160, 12, 224, 20}))
      .Expect("Scores", Tensor<float>({1, 1, 1}, {0.5}))
      .Run();
}

TEST(YoloBox, RefusesTheWrongNumberOfChannels) {
  WithOneAnchor(OpTest("yolo_box"))
      .Input("X", Iota({1, 7, 1, 1}))
      .ExpectRefusal("X must have shape");
}

}  // namespace
}  // namespace skiff::testing
