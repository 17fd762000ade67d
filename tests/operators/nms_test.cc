#include <cmath>
#include <limits>

#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

OpTest& WithoutLimits(OpTest&& test) {
  return test.Attr("score_threshold", 0.1F)
      .Attr("nms_top_k", -1)
      .Attr("keep_top_k", -1)
      .Attr("background_label", -1);
}

// The first two have an IoU of 0.75, and the third stands apart.
OpTest& OnThreeBoxes(OpTest&& test) {
  return WithoutLimits(std::move(test))
      .Input("BBoxes", Tensor<float>({1, 3, 4}, {0, 0, 4, 4, 0, 0, 4, 3, 8, 8, 9, 9}));
}

TEST(MulticlassNms, SuppressesWithinAClassAndPrefersTheFirstOfEquals) {
  for (const char* type : {"multiclass_nms", "multiclass_nms2", "multiclass_nms3"}) {
    OnThreeBoxes(OpTest(type))
        .Input("Scores", Tensor<float>({1, 2, 3}, {0.5, 0.5, 0.75, 0, 1, 0}))
        .Expect("Out", WithLoD(Tensor<float>({3, 6}, {0, 0.75, 8, 8, 9, 9,  //
                                                      0, 0.5, 0, 0, 4, 4,   //
                                                      1, 1, 0, 0, 4, 3}),
                               {0, 3}))
        .Run();
  }
}

TEST(MulticlassNms, KeepsAnImagesBestInOrderOfClass) {
  OnThreeBoxes(OpTest("multiclass_nms3"))
      .Input("Scores", Tensor<float>({1, 3, 3}, {1, 1, 1, 0.5, 0, 0.75, 0, 1, 0.25}))
      .Attr("background_label", 0)
      .Attr("keep_top_k", 2)
      .Expect("Out", Tensor<float>({2, 6}, {1, 0.75, 8, 8, 9, 9, 2, 1, 0, 0, 4, 3}))
      .Expect("Index", Tensor<int32_t>({2, 1}, {2, 1}))
      .Expect("NmsRoisNum", Tensor<int32_t>({1}, {2}))
      .Run();
}

TEST(MulticlassNms, EtaTightensTheThreshold) {
  const auto expect_kept = [](float eta, int32_t count) {
    OnThreeBoxes(OpTest("multiclass_nms3"))
        .Input("Scores", Tensor<float>({1, 1, 3}, {1, 0.5, 0}))
        .Attr("nms_threshold", 0.8F)
        .Attr("nms_eta", eta)
        .Expect("NmsRoisNum", Tensor<int32_t>({1}, {count}))
        .Run();
  };
  expect_kept(1, 2);
  expect_kept(0.9F, 1);
}

TEST(MulticlassNms, OnlyTheFirstVersionMarksAnEmptyResult) {
  OnThreeBoxes(OpTest("multiclass_nms"))
      .Input("Scores", Iota({1, 1, 3}, 0, 0))
      .Expect("Out", WithLoD(Tensor<float>({1, 1}, {-1}), {0, 1}))
      .Run();
  OnThreeBoxes(OpTest("multiclass_nms3"))
      .Input("Scores", Iota({1, 1, 3}, 0, 0))
      .Expect("Out", Iota({0, 6}))
      .Run();
}

TEST(MulticlassNms, DividesBoxesOfEachClassByLoDOrByCount) {
  const DenseTensor boxes = Tensor<float>({3, 1, 4}, {0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 3, 3});
  const auto run = [](OpTest& test) {
    test.Input("Scores", Tensor<float>({3, 1}, {1, 0.5, 0.75}))
        .Expect("Index", Tensor<int32_t>({3, 1}, {0, 1, 2}))
        .Expect("NmsRoisNum", Tensor<int32_t>({3}, {1, 0, 2}))
        .Run();
  };
  run(WithoutLimits(OpTest("multiclass_nms3")).Input("BBoxes", WithLoD(boxes, {0, 1, 1, 3})));
  run(WithoutLimits(OpTest("multiclass_nms3"))
          .Input("BBoxes", boxes)
          .Input("RoisNum", Tensor<int32_t>({3}, {1, 0, 2})));
}

TEST(MulticlassNms, MeasuresPolygonsAndNotTheirBounds) {
  // A diamond, clockwise, covers half of its square.
  for (float threshold : {0.49F, 0.51F}) {
    WithoutLimits(OpTest("multiclass_nms3"))
        .Input("BBoxes", Tensor<float>({1, 2, 8}, {0, 0, 2, 0, 2, 2, 0, 2, 1, 0, 0, 1, 1, 2, 2, 1}))
        .Input("Scores", Tensor<float>({1, 1, 2}, {1, 0.5}))
        .Attr("nms_threshold", threshold)
        .Expect("NmsRoisNum", Tensor<int32_t>({1}, {threshold < 0.5 ? 1 : 2}))
        .Run();
  }
}

TEST(MulticlassNms, SurvivesBoxesAndScoresThatMakeNoSense) {
  WithoutLimits(OpTest("multiclass_nms3"))
      .Input("BBoxes", Tensor<float>({1, 5, 4}, {0, 0, 1,         1, 9, 9, 5, 5, kNaN, 0, 1, 1,  //
                                                 0, 0, kInfinity, 1, 3, 3, 4, 4}))
      .Input("Scores", Tensor<float>({1, 1, 5}, {1, 0.9, 0.8, 0.7, kNaN}))
      .Expect("Index", Tensor<int32_t>({3, 1}, {0, 1, 3}))
      .Run();
}

TEST(MulticlassNms, RefusesScoresAndCountsThatDoNotFitTheBoxes) {
  OnThreeBoxes(OpTest("multiclass_nms3"))
      .Input("Scores", Iota({1, 1, 4}))
      .ExpectRefusal("BBoxes must have shape");
  OnThreeBoxes(OpTest("multiclass_nms3")).Input("Scores", Iota({1, 3})).ExpectRefusal("have a LoD");
  OnThreeBoxes(OpTest("multiclass_nms3"))
      .Input("Scores", Iota({1, 3}))
      .Input("RoisNum", Tensor<int32_t>({1}, {2}))
      .ExpectRefusal("2 boxes, but 1 are left");
}

TEST(MatrixNms, DecaysOverlappedScoresAndSortsAcrossClasses) {
  OnThreeBoxes(OpTest("matrix_nms"))
      .Input("Scores", Tensor<float>({1, 2, 3}, {1, 0.5, 0, kNaN, 0, 0.25}))
      .Expect("Out", Tensor<float>({3, 6}, {0, 1, 0, 0, 4, 4,     //
                                            1, 0.25, 8, 8, 9, 9,  //
                                            0, 0.125, 0, 0, 4, 3}))
      .Expect("Index", Tensor<int32_t>({3, 1}, {0, 2, 1}))
      .Expect("RoisNum", Tensor<int32_t>({1}, {3}))
      .Run();
}

TEST(MatrixNms, ThresholdsAfterGaussianDecay) {
  OnThreeBoxes(OpTest("matrix_nms"))
      .Input("Scores", Tensor<float>({1, 1, 3}, {1, 0.9, 0.2}))
      .Attr("use_gaussian", true)
      .Attr("post_threshold", 0.25F)
      .Expect("Out",
              Tensor<float>({2, 6}, {0, 1, 0, 0, 4, 4, 0, 0.9F * std::exp(-1.125F), 0, 0, 4, 3}))
      .Run();
}

TEST(MatrixNms, FindsNothingAmongNoBoxes) {
  WithoutLimits(OpTest("matrix_nms"))
      .Input("BBoxes", Iota({2, 0, 4}))
      .Input("Scores", Iota({2, 3, 0}))
      .Expect("Out", Iota({0, 6}))
      .Expect("RoisNum", Tensor<int32_t>({2}, {0, 0}))
      .Run();
}

}  // namespace
}  // namespace skiff::testing
