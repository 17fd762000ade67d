#include <limits>

#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

// The first two anchors overlap, and the third reaches out of the image.
OpTest& OnThreeAnchors(OpTest&& test, const Floats& scores, const Floats& deltas = Floats(12)) {
  return test.Input("Scores", Tensor<float>({1, 1, 1, 3}, scores))
      .Input("BboxDeltas", Tensor<float>({1, 4, 1, 3}, deltas))
      .Input("ImShape", Tensor<float>({1, 2}, {10, 12}))
      .Input("Anchors", Tensor<float>({3, 4}, {0, 0, 4, 4, 0, 0, 4, 3, 8, 8, 20, 20}))
      .Input("Variances", Iota({3, 4}, 0.5, 0))
      .Attr("pre_nms_topN", 0)
      .Attr("post_nms_topN", 0)
      .Attr("nms_thresh", 0.5F)
      .Attr("min_size", 0.0F)
      .Attr("eta", 1.0F)
      .Attr("pixel_offset", false);
}

TEST(GenerateProposals, DecodesClipsAndSuppresses) {
  OnThreeAnchors(OpTest("generate_proposals_v2"), {0.25, 0.5, 0.75},
                 {0.5, 0.5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0})
      .Expect("RpnRois", WithLoD(Tensor<float>({2, 4}, {8, 8, 12, 10, 1, 0, 5, 3}), {0, 2}))
      .Expect("RpnRoiProbs", Tensor<float>({2, 1}, {0.75, 0.5}))
      .Expect("RpnRoisNum", Tensor<int32_t>({1}, {2}))
      .Run();
}

TEST(GenerateProposals, PrefersTheLastOfEqualScores) {
  OnThreeAnchors(OpTest("generate_proposals_v2"), {1, 1, 0.5})
      .Attr("post_nms_topN", 1)
      .Expect("RpnRois", Tensor<float>({1, 4}, {0, 0, 4, 3}))
      .Run();
}

TEST(GenerateProposals, GivesABoxOfZerosIfNoneIsLargeEnough) {
  OnThreeAnchors(OpTest("generate_proposals_v2"), {1, 2, 3})
      .Attr("min_size", 50.0F)
      .Expect("RpnRois", Tensor<float>({1, 4}, {0, 0, 0, 0}))
      .Expect("RpnRoiProbs", Tensor<float>({1, 1}, {0}))
      .Run();
}

TEST(GenerateProposals, RanksNaNScoresLastAndDropsNaNBoxes) {
  OnThreeAnchors(OpTest("generate_proposals_v2"), {kNaN, 2, 1},
                 {0, kNaN, 0, 0, 0, 0, 0, 0, kInfinity, 0, 0, 0})
      .Attr("pre_nms_topN", 2)
      .Expect("RpnRois", Tensor<float>({1, 4}, {0, 8, 12, 10}))
      .Run();
}

OpTest& ToTwoLevels(OpTest&& test) {
  return test.Attr("min_level", 2)
      .Attr("max_level", 3)
      .Attr("refer_level", 3)
      .Attr("refer_scale", 8)
      .Attr("pixel_offset", false);
}

TEST(DistributeFpnProposals, GroupsByLevelAndThenByImage) {
  ToTwoLevels(OpTest("distribute_fpn_proposals"))
      .Input("FpnRois", Tensor<float>({3, 4}, {0, 0, 8, 8, 0, 0, 7, 7, 0, 0, 99, 99}))
      .Input("RoisNum", Tensor<int32_t>({2}, {2, 1}))
      .Expect("MultiFpnRois", WithLoD(Tensor<float>({1, 4}, {0, 0, 7, 7}), {0, 1, 1}))
      .Expect("MultiFpnRois", WithLoD(Tensor<float>({2, 4}, {0, 0, 8, 8, 0, 0, 99, 99}), {0, 1, 2}))
      .Expect("MultiLevelRoIsNum", Tensor<int32_t>({2}, {1, 0}))
      .Expect("MultiLevelRoIsNum", Tensor<int32_t>({2}, {1, 1}))
      .Expect("RestoreIndex", Tensor<int32_t>({3, 1}, {1, 0, 2}))
      .Run();
}

TEST(DistributeFpnProposals, SendsBoxesWithoutAnAreaToTheFirstLevel) {
  const DenseTensor boxes = Tensor<float>({2, 4}, {99, 99, 0, 0, 0, 0, kNaN, 99});
  ToTwoLevels(OpTest("distribute_fpn_proposals"))
      .Input("FpnRois", WithLoD(boxes, {0, 2}))
      .Expect("MultiFpnRois", boxes)
      .Expect("MultiFpnRois", Iota({0, 4}))
      .Run();
}

TEST(DistributeFpnProposals, RefusesTooFewOutputs) {
  ToTwoLevels(OpTest("distribute_fpn_proposals"))
      .Input("FpnRois", WithLoD(Iota({1, 4}), {0, 1}))
      .Expect("MultiFpnRois", Iota({1, 4}))
      .ExpectRefusal("need one output each");
}

// On a ramp, a bin's mean is the value at its centre.
TEST(RoiAlign, AveragesEachBinOfItsOwnImage) {
  for (int sampling_ratio : {-1, 3}) {
    OpTest("roi_align")
        .Input("X", Iota({2, 2, 4, 4}))
        .Input("ROIs", Tensor<float>({2, 4}, {0, 0, 4, 4, 2, 2, 6, 6}))
        .Input("RoisNum", Tensor<int32_t>({2}, {1, 1}))
        .Attr("pooled_width", 2)
        .Attr("spatial_scale", 0.5F)
        .Attr("sampling_ratio", sampling_ratio)
        .Expect("Out", Tensor<float>({2, 2, 1, 2}, {4.5, 5.5, 20.5, 21.5, 41.5, 42.5, 57.5, 58.5}))
        .Run();
  }
}

TEST(RoiAlign, TakesImagesFromLoDAndShiftsByHalfAPixelIfAligned) {
  OpTest("roi_align")
      .Input("X", Iota({2, 1, 2, 2}))
      .Input("ROIs", WithLoD(Tensor<float>({1, 4}, {1, 0, 2, 1}), {0, 0, 1}))
      .Attr("aligned", true)
      .Expect("Out", Tensor<float>({1, 1, 1, 1}, {5}))
      .Run();
}

TEST(RoiAlign, FinishesAtOnceOnHugeInvertedAndNaNRegions) {
  OpTest("roi_align")
      .Input("X", Iota({1, 1, 2, 2}, 10000, 0))
      .Input("ROIs", Tensor<float>(
                         {5, 4}, {-49.25, -49.25, 50.75, 50.75,  //
                                  -1e30,  -1e30,  1e30,  1e30,   //
                                  9,      9,      0,     0,     0, 0, kNaN, 1, 0, 0, 1, kInfinity}))
      .Input("RoisNum", Tensor<int32_t>({1}, {5}))
      .Attr("aligned", true)
      .Expect("Out", Tensor<float>({5, 1, 1, 1}, {9, 0, kNaN, kNaN, kNaN}))
      .Run();
}

TEST(RoiAlign, RefusesCountsThatDoNotCoverTheRegions) {
  const auto refuses = [](const std::vector<int32_t>& counts, const char* message) {
    OpTest("roi_align")
        .Input("X", Iota({1, 1, 2, 2}))
        .Input("ROIs", Iota({2, 4}))
        .Input("RoisNum", Tensor<int32_t>({std::ssize(counts)}, counts))
        .ExpectRefusal(message);
  };
  refuses({1}, "ROIs has 2");
  refuses({1, 1}, "2 image");
  refuses({-1}, "-1 boxes");
}

}  // namespace
}  // namespace skiff::testing
