#include <cmath>

#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

// Two channels, whose running deviations are 2 and 1 once epsilon is added.
OpTest& WithRunningStatistics(OpTest&& test) {
  return test.Input("Mean", Tensor<float>({2}, {1, 4}))
      .Input("Variance", Tensor<float>({2}, {3.75, 0.75}))
      .Attr("epsilon", 0.25F);
}

// Normalises each run of `size` elements, in double.
DenseTensor NormalizedRuns(const DenseTensor& x, int64_t size) {
  DenseTensor y(DataType::FLOAT32, x.dims());
  for (int64_t first = 0; first < x.numel(); first += size) {
    const float* run = x.data<float>() + first;
    double mean = 0;
    double variance = 0;
    for (int64_t i = 0; i < size; ++i) mean += double{run[i]} / size;
    for (int64_t i = 0; i < size; ++i) variance += std::pow(run[i] - mean, 2) / size;
    for (int64_t i = 0; i < size; ++i) {
      y.data<float>()[first + i] = static_cast<float>((run[i] - mean) / std::sqrt(variance + 1e-5));
    }
  }
  return y;
}

TEST(BatchNorm, UsesTheRunningStatisticsInTestMode) {
  for (const char* type : {"batch_norm", "sync_batch_norm"}) {
    WithRunningStatistics(OpTest(type))
        .Input("X", Iota({1, 2, 2, 2}))
        .Input("Scale", Tensor<float>({2}, {2, -1}))
        .Input("Bias", Tensor<float>({2}, {0, 10}))
        .Attr("is_test", true)
        .Expect("Y", Tensor<float>({1, 2, 2, 2}, {-1, 0, 1, 2, 10, 9, 8, 7}))
        .Run();
  }
}

TEST(BatchNorm, KeepsGlobalStatisticsInTrainingAndTakesChannelsLast) {
  WithRunningStatistics(OpTest("batch_norm"))
      .Input("X", Iota({1, 2, 2}))
      .Attr("data_layout", "NHWC")
      .Attr("use_global_stats", true)
      .Expect("Y", Tensor<float>({1, 2, 2}, {-0.5, -3, 0.5, -1}))
      .Expect("MeanOut", Tensor<float>({2}, {1, 4}))
      .Run();
}

TEST(BatchNorm, UpdatesTheRunningStatisticsFromTheBatchInTraining) {
  OpTest("batch_norm")
      .Input("X", Tensor<float>({2, 2, 2}, {0, 0, 1, 9, 4, 4, 9, 1}))
      .Input("Mean", Tensor<float>({2}, {6, 1}))
      .Input("Variance", Tensor<float>({2}, {8, 0}))
      .Input("MomentumTensor", Tensor<float>({1}, {0.75}))
      .Attr("epsilon", 0.0F)
      .Expect("Y", Tensor<float>({2, 2, 2}, {-1, -1, -1, 1, 1, 1, 1, -1}))
      .Expect("MeanOut", Tensor<float>({2}, {5, 2}))
      .Expect("VarianceOut", Tensor<float>({2}, {7, 4}))
      .Expect("SavedMean", Tensor<float>({2}, {2, 5}))
      .Expect("SavedVariance", Tensor<float>({2}, {0.5, 0.25}))
      .Run();
}

TEST(BatchNorm, TrainableStatisticsOverrideTestMode) {
  WithRunningStatistics(OpTest("batch_norm"))
      .Input("X", Tensor<float>({2, 2}, {0, 3, 2, 3}))
      .Attr("is_test", true)
      .Attr("trainable_statistics", true)
      .Expect("Y", Tensor<float>({2, 2}, {-0.894427F, 0, 0.894427F, 0}))
      .Run();
}

TEST(BatchNorm, PassesOnABatchOfOneValueForEachChannel) {
  WithRunningStatistics(OpTest("batch_norm"))
      .Input("X", Iota({1, 2}, 7))
      .Expect("Y", Iota({1, 2}, 7))
      .Expect("MeanOut", Tensor<float>({2}, {1, 4}))
      .Run();
}

TEST(BatchNorm, RefusesStatisticsThatDoNotFit) {
  WithRunningStatistics(OpTest("batch_norm")).Input("X", Iota({2})).ExpectRefusal("rank 2 or more");
  WithRunningStatistics(OpTest("batch_norm"))
      .Input("X", Iota({1, 3}))
      .ExpectRefusal("Mean must have 3 element");
}

TEST(BatchNormGrad, FollowsTheStatisticsThatWereUsed) {
  const std::vector<framework::AttributeMap> modes = {
      {},
      {{"is_test", true}},
      {{"use_global_stats", true}},
      {{"is_test", true}, {"trainable_statistics", true}}};
  for (const auto& attrs : modes) {
    OpTest test("batch_norm");
    for (const auto& [name, value] : attrs) test.Attr(name, value);
    WithRunningStatistics(std::move(test))
        .Input("X", Random({3, 2, 2, 5}, 1))
        .Input("Scale", Random({2}, 2))
        .Input("Bias", Random({2}, 3))
        .CheckGrad({"X", "Scale", "Bias"});
  }
}

TEST(BatchNormGrad, TakesAnyShapeAndNeedsNoScaleOrBias) {
  for (const DDim& dims : {DDim{7, 19}, DDim{1, 19}, DDim{0, 19}, DDim{3, 101, 19}}) {
    OpTest("sync_batch_norm")
        .Input("X", Random(dims, 1, 4, 6))
        .Input("Mean", Random({19}, 2))
        .Input("Variance", Random({19}, 3, 1, 2))
        .Attr("data_layout", "NHWC")
        .CheckGrad({"X"});
  }
}

TEST(BatchNormGrad, RefusesToGoWithoutTheRunningStatisticsThatItNeeds) {
  OpTest("batch_norm_grad")
      .Input("X", Iota({2, 2}))
      .Input("Y@GRAD", Iota({2, 2}))
      .Attr("is_test", true)
      .ExpectRefusal("Mean and Variance, are missing");
}

TEST(LayerNorm, ScalesAndShiftsEachElementOfARow) {
  OpTest("layer_norm")
      .Input("X", Tensor<float>({2, 2, 2}, {0, 0, 4, 4, 9, 1, 9, 1}))
      .Input("Scale", Tensor<float>({4}, {1, 2, 3, 4}))
      .Input("Bias", Tensor<float>({4}, {0, 0, 10, 10}))
      .Attr("epsilon", 0.0F)
      .Expect("Y", Tensor<float>({2, 2, 2}, {-1, -2, 13, 14, 1, -2, 13, 6}))
      .Expect("Mean", Tensor<float>({2}, {2, 5}))
      .Expect("Variance", Tensor<float>({2}, {4, 16}))
      .Run();
}

TEST(LayerNorm, KeepsItsDigitsBesideALargeMeanAtAnyRowSize) {
  for (int size : {2, 7, 16, 33, 120, 6625}) {
    const DenseTensor x = Random({3, 2, size}, size, 9999, 10001);
    OpTest("layer_norm")
        .Input("X", x)
        .Attr("begin_norm_axis", 2)
        .Expect("Y", NormalizedRuns(x, size))
        .Run();
  }
}

TEST(LayerNorm, TakesEpsilonAsADouble) {
  OpTest("layer_norm")
      .Input("X", Tensor<float>({1, 2}, {0, 2}))
      .Attr("epsilon", 3.0)
      .Expect("Y", Tensor<float>({1, 2}, {-0.5, 0.5}))
      .Run();
}

TEST(LayerNorm, RefusesAnAxisOrAScaleThatDoesNotFit) {
  OpTest("layer_norm").Input("X", Iota({2, 3})).Attr("begin_norm_axis", 2).ExpectRefusal("axis");
  OpTest("layer_norm")
      .Input("X", Iota({2, 3}))
      .Input("Scale", Iota({2}))
      .ExpectRefusal("Scale must have 3 element");
}

TEST(GroupNorm, SharesStatisticsWithinAGroupBesideALargeMean) {
  const DenseTensor x = Random({2, 70, 3, 5}, 1, 999, 1001);
  OpTest("group_norm").Input("X", x).Attr("groups", 2).Expect("Y", NormalizedRuns(x, 525)).Run();
}

TEST(GroupNorm, TakesChannelsLast) {
  OpTest("group_norm")
      .Input("X", Tensor<float>({1, 2, 4}, {0, 0, 9, 1, 4, 4, 1, 9}))
      .Input("Scale", Tensor<float>({4}, {1, 2, 3, 4}))
      .Attr("groups", 2)
      .Attr("epsilon", 0.0F)
      .Attr("data_layout", "NHWC")
      .Expect("Y", Tensor<float>({1, 2, 4}, {-1, -2, 3, -4, 1, 2, -3, 4}))
      .Expect("Mean", Tensor<float>({1, 2}, {2, 5}))
      .Expect("Variance", Tensor<float>({1, 2}, {4, 16}))
      .Run();
}

TEST(GroupNorm, RefusesGroupsThatDoNotDivideTheChannels) {
  OpTest("group_norm")
      .Input("X", Iota({1, 3, 2}))
      .Attr("groups", 2)
      .ExpectRefusal("3 channels do not make 2 groups");
  OpTest("group_norm").Input("X", Iota({1, 3, 2})).Attr("groups", 0).ExpectRefusal("groups");
}

TEST(InstanceNorm, TreatsEachChannelOfEachSampleAlone) {
  OpTest("instance_norm")
      .Input("X", Tensor<float>({2, 2, 2}, {0, 4, 9, 1, 3, 1, 0, 1}))
      .Input("Scale", Tensor<float>({2}, {1, 2}))
      .Input("Bias", Tensor<float>({2}, {0, 10}))
      .Attr("epsilon", 0.0F)
      .Expect("Y", Tensor<float>({2, 2, 2}, {-1, 1, 12, 8, 1, -1, 8, 12}))
      .Expect("SavedMean", Tensor<float>({4}, {2, 5, 2, 0.5}))
      .Expect("SavedVariance", Tensor<float>({4}, {0.5, 0.25, 1, 2}))
      .Run();
}

TEST(InstanceNorm, GivesExactlyZeroForAChannelWithNoSpread) {
  OpTest("instance_norm")
      .Input("X", Iota({1, 2, 3, 3}, 1234.567, 0))
      .Expect("Y", Iota({1, 2, 3, 3}, 0, 0))
      .Run();
}

}  // namespace
}  // namespace skiff::testing
