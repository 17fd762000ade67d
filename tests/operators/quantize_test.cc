#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

DenseTensor Values(const Floats& values) { return Tensor<float>({std::ssize(values)}, values); }

// With 4 bits, the scale 3.5 makes each level a half.
OpTest& OnHalfLevels(OpTest&& test) {
  return test
      .Input("X", Tensor<float>({1, 3, 3}, {0.25, 0.75, 1.25, -0.25, -1.25, 0.24999999, 1, 7, -7}))
      .Attr("bit_length", 4);
}

TEST(FakeQuantize, RoundsHalvesAwayFromZeroWithTheStoredScale) {
  for (const char* type : {"fake_quantize_moving_average_abs_max", "fake_quantize_range_abs_max"}) {
    OnHalfLevels(OpTest(type))
        .Input("InScale", Values({3.5}))
        .Attr("is_test", true)
        .Expect("Out", Tensor<float>({1, 3, 3}, {1, 2, 3, -1, -3, 0, 2, 7, -7}))
        .Run();
  }
}

TEST(FakeQuantize, RoundsHalvesToEvenAndHasOneMoreNegativeLevelOnRequest) {
  OnHalfLevels(OpTest("fake_quantize_dequantize_moving_average_abs_max"))
      .Input("InScale", Values({3.5}))
      .Attr("is_test", true)
      .Attr("round_type", 0)
      .Expect("Out", Tensor<float>({1, 3, 3}, {0, 1, 1, 0, -1, 0, 1, 3.5, -4}))
      .Run();
}

TEST(FakeQuantize, MeasuresTheScale) {
  OpTest("fake_quantize_abs_max")
      .Input("X", Values({1, -4}))
      .Expect("Out", Values({32, -127}))
      .Expect("OutScale", Values({4}))
      .Run();
  OpTest("fake_quantize_dequantize_abs_max")
      .Input("X", Values({1, -4}))
      .Expect("Out", Values({128.0F / 127, -4}))
      .Run();
}

TEST(FakeQuantize, MeasuresEachSliceEvenOneOfZeros) {
  const DenseTensor x = Tensor<float>({2, 2}, {1, 0, -4, 0});
  OpTest("fake_channel_wise_quantize_abs_max")
      .Input("X", x)
      .Attr("quant_axis", 1)
      .Expect("Out", Tensor<float>({2, 2}, {32, 0, -127, 0}))
      .Expect("OutScale", Values({4, 0}))
      .Run();
  OpTest("fake_channel_wise_quantize_dequantize_abs_max")
      .Input("X", x)
      .Expect("Out", x)
      .Expect("OutScale", Values({1, 4}))
      .Run();
}

TEST(FakeQuantize, UsesStoredScalesForSlicesInTest) {
  OpTest("fake_channel_wise_quantize_abs_max")
      .Input("X", Values({1, 1}))
      .Input("InScale", Values({4, 127}))
      .Attr("is_test", true)
      .Expect("Out", Values({32, 1}))
      .Run();
}

TEST(FakeQuantize, TrainingUpdatesTheMovingAverage) {
  const auto step = [](OpTest& test) {
    test.Input("X", Values({1, -7}))
        .Input("InAccum", Values({2}))
        .Input("InState", Values({2}))
        .Attr("moving_rate", 0.5F)
        .Expect("OutAccum", Values({8}))
        .Expect("OutState", Values({2}))
        .Expect("OutScale", Values({4}))
        .Run();
  };
  step(OpTest("moving_average_abs_max_scale").Expect("Out", Values({1, -7})));
  step(OpTest("fake_quantize_moving_average_abs_max")
           .Input("InScale", Values({1}))
           .Expect("Out", Values({32, -127})));
  step(OpTest("quantize_linear")
           .Input("Scale", Values({1}))
           .Attr("quant_axis", -1)
           .Attr("is_test", false)
           .Expect("Y", Values({32, -128})));
}

TEST(FakeQuantize, TrainingForgetsAScaleThatLeavesTheWindow) {
  OpTest("fake_quantize_range_abs_max")
      .Input("X", Values({1}))
      .Input("InScale", Values({9}))
      .Input("Iter", Tensor<int64_t>({1}, {4}))
      .Input("InScales", Values({2, 9, 4}))
      .Attr("window_size", 3)
      .Expect("Out", Values({32}))
      .Expect("OutScale", Values({4}))
      .Expect("OutScales", Values({2, 1, 4}))
      .Run();
}

TEST(FakeQuantize, RefusesTrainingWithoutStateAndAxesThatXLacks) {
  OpTest("moving_average_abs_max_scale")
      .Input("X", Values({1}))
      .Expect("Out", Values({1}))
      .ExpectRefusal("InAccum is needed unless is_test");
  OpTest("fake_channel_wise_quantize_abs_max")
      .Input("X", Values({1}))
      .Attr("quant_axis", 1)
      .ExpectRefusal("no axis 1");
}

TEST(FakeDequantize, ScalesTheWholeTensor) {
  OpTest("fake_dequantize_max_abs")
      .Input("X", Iota({1, 2, 2}))
      .Input("Scale", Values({3}))
      .Attr("max_range", 6.0F)
      .Expect("Out", Iota({1, 2, 2}, 0, 0.5))
      .Run();
}

TEST(FakeDequantize, ScalesAWeightOrAProductByChannel) {
  OpTest("fake_channel_wise_dequantize_max_abs")
      .Input("X", Iota({2, 2}))
      .Input("Scales", Values({127, 254}))
      .Expect("Out", Tensor<float>({2, 2}, {0, 1, 4, 6}))
      .Run();
  OpTest("fake_channel_wise_dequantize_max_abs")
      .Input("X", Iota({1, 2, 2}))
      .Input("Scales", Values({127, 254}))
      .Input("Scales", Values({21}))
      .Attr("quant_bits", Ints{8, 4})
      .Expect("Out", Tensor<float>({1, 2, 2}, {0, 3, 12, 18}))
      .Run();
}

TEST(QuantizeLinear, HasAScaleForEachChannel) {
  OpTest("quantize_linear")
      .Input("X", Tensor<float>({1, 2, 2}, {2.5, -500, 2.5, 500}))
      .Input("Scale", Values({127, 254}))
      .Attr("quant_axis", 1)
      .Expect("Y", Tensor<float>({1, 2, 2}, {2, -128, 1, 127}))
      .Run();
}

TEST(QuantizeLinear, RoundsToEightBitFloats) {
  OpTest("quantize_linear")
      .Input("X", Values({0, 0.3, 17, 19, -500}))
      .Input("Scale", Values({448}))
      .Attr("quant_axis", -1)
      .Attr("qmax", 448)
      .Expect("Y", Values({0, 0.3125, 16, 20, -448}))
      .Run();
}

TEST(QuantizeLinear, AnObserverChangesNothing) {
  for (const char* type : {"quantize_linear", "dequantize_linear"}) {
    OpTest(type)
        .Input("X", Values({0.3}))
        .Input("Scale", Values({9}))
        .Attr("only_observer", true)
        .Expect("Y", Values({0.3}))
        .Run();
  }
}

TEST(DequantizeLinear, ReadsInt8Levels) {
  OpTest("dequantize_linear")
      .Input("X", Tensor<int8_t>({2, 2}, {-127, 1, 127, 2}))
      .Input("Scale", Values({2, 127}))
      .Attr("quant_axis", 1)
      .Expect("Y", Tensor<float>({2, 2}, {-2, 1, 2, 2}))
      .Run();
}

TEST(DequantizeLinear, RefusesTooFewScales) {
  OpTest("dequantize_linear")
      .Input("X", Iota({2, 2}))
      .Input("Scale", Values({2}))
      .ExpectRefusal("Scale must have 2 element");
}

}  // namespace
}  // namespace skiff::testing
