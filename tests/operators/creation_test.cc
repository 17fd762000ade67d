#include <cmath>

#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

TEST(Shape, GivesLogicalDimsInEitherWidth) {
  OpTest("shape").Input("Input", Iota({2, 3, 0})).Expect("Out", Tensor<int>({3}, {2, 3, 0})).Run();
  OpTest("shape")
      .Input("Input", Iota({1, 2, 3, 4}))
      .Attr("out_dtype", DataType::INT64)
      .Expect("Out", Tensor<int64_t>({4}, {1, 2, 3, 4}))
      .Run();
}

TEST(Size, CountsElements) {
  OpTest("size").Input("Input", Iota({2, 3, 2})).Expect("Out", Tensor<int64_t>({}, {12})).Run();
}

TEST(FillConstant, PrefersTheValueAsText) {
  const auto expect = [](const char* text, double value) {
    OpTest("fill_constant")
        .Attr("shape", Longs{2})
        .Attr("value", 1.0F)
        .Attr("str_value", text)
        .Attr("dtype", DataType::FLOAT64)
        .Expect("Out", Tensor<double>({2}, {value, value}))
        .Tolerance(0)
        .OnlyTheseDtypes()
        .Run();
  };
  expect("", 1);
  expect("1.77113e+279", 1.77113e+279);
  expect("-inf", -HUGE_VAL);
  expect("nan", std::nan(""));
}

TEST(FillConstant, TakesShapeAndValueFromTensors) {
  OpTest("fill_constant")
      .Input("ValueTensor", Tensor<float>({1}, {-2.5}))
      .Input("ShapeTensorList", Tensor<int>({}, {1}))
      .Input("ShapeTensorList", Tensor<int64_t>({1}, {2}))
      .Attr("dtype", DataType::INT64)
      .Expect("Out", Tensor<int64_t>({1, 2}, {-2, -2}))
      .OnlyTheseDtypes()
      .Run();
}

TEST(FillConstant, RefusesWhatIsNoShapeOrNumber) {
  OpTest("fill_constant").Attr("shape", Longs{-1}).ExpectRefusal("negative size");
  OpTest("fill_constant").Attr("shape", Longs{1L << 40, 1L << 40}).ExpectRefusal("overflows");
  OpTest("fill_constant").Attr("str_value", "1x").ExpectRefusal("not a number");
  OpTest("fill_constant").Input("ValueTensor", Iota({0})).ExpectRefusal("1 element");
}

TEST(FillConstantBatchSizeLike, TakesOneSizeOrTheNumberOfSequences) {
  const auto expect = [](const DenseTensor& input, int64_t size) {
    OpTest("fill_constant_batch_size_like")
        .Input("Input", input)
        .Attr("shape", Ints{2, -1})
        .Attr("output_dim_idx", 1)
        .Attr("value", 4.0F)
        .Expect("Out", Iota({2, size}, 4, 0))
        .OnlyTheseDtypes()
        .Run();
  };
  expect(Iota({3, 2, 2}), 3);
  expect(WithLoD(Iota({3, 1}), {0, 1, 3}), 2);
}

TEST(FillLike, KeepsOrChangesTheDtype) {
  OpTest("fill_zeros_like").Input("X", Iota({1, 2, 3})).Expect("Out", Iota({1, 2, 3}, 0, 0)).Run();
  OpTest("fill_any_like")
      .Input("X", Iota({2}))
      .Attr("value", 3.0F)
      .Attr("dtype", DataType::BOOL)
      .Expect("Out", Tensor<bool>({2}, {true, true}))
      .Run();
}

TEST(AssignValue, ReadsWhicheverListIsFilled) {
  constexpr int64_t kOdd = (1L << 60) + 1;
  OpTest("assign_value")
      .Attr("shape", Ints{1, 2})
      .Attr("dtype", DataType::INT64)
      .Attr("fp32_values", Floats{})
      .Attr("int64_values", Longs{kOdd, -1})
      .Expect("Out", Tensor<int64_t>({1, 2}, {kOdd, -1}))
      .OnlyTheseDtypes()
      .Run();
  OpTest("assign_value")
      .Attr("shape", Ints{3})
      .Attr("dtype", DataType::BOOL)
      .Attr("bool_values", Ints{1, 0})
      .ExpectRefusal("2 values do not fill");
}

template <typename T>
OpTest& Range(OpTest&& test, T start, T end, T step) {
  return test.Input("Start", Tensor<T>({1}, {start}))
      .Input("End", Tensor<T>({}, {end}))
      .Input("Step", Tensor<T>({1}, {step}))
      .OnlyTheseDtypes();
}

TEST(Range, HasTheDtypeOfItsInputs) {
  Range(OpTest("range"), 7, 0, -3).Expect("Out", Tensor<int>({3}, {7, 4, 1})).Run();
  Range(OpTest("range"), 1.0F, 2.0F, 0.25F).Expect("Out", Iota({4}, 1, 0.25)).Run();
  Range(OpTest("range"), 3L, 3L, 1L).Expect("Out", Tensor<int64_t>({0}, {})).Run();
}

TEST(Range, RefusesToGoOnForever) {
  Range(OpTest("range"), 0, 1, 0).ExpectRefusal("must not be 0");
  Range(OpTest("range"), 0.0, HUGE_VAL, 1.0).ExpectRefusal("too long");
}

TEST(Linspace, IncludesBothEnds) {
  const auto expect = [](const DenseTensor& want) {
    OpTest("linspace")
        .Input("Start", Iota({1}, 1))
        .Input("Stop", Iota({}, 3))
        .Input("Num", Tensor<int64_t>({1}, {want.numel()}))
        .Attr("dtype", want.dtype())
        .Expect("Out", want)
        .OnlyTheseDtypes()
        .Run();
  };
  expect(Iota({5}, 1, 0.5));
  expect(Iota({1}, 1));
  expect(Tensor<int>({4}, {1, 1, 2, 3}));
}

TEST(Eye, IsSquareUnlessToldOtherwise) {
  OpTest("eye")
      .Attr("num_rows", 2)
      .Expect("Out", Tensor<float>({2, 2}, {1, 0, 0, 1}))
      .OnlyTheseDtypes()
      .Run();
  OpTest("eye")
      .Attr("num_rows", 3)
      .Attr("num_columns", 2)
      .Attr("dtype", DataType::INT32)
      .Expect("Out", Tensor<int>({3, 2}, {1, 0, 0, 1, 0, 0}))
      .OnlyTheseDtypes()
      .Run();
}

TEST(OneHot, AddsOrReplacesTheLastDimension) {
  OpTest("one_hot_v2")
      .Input("X", Tensor<int>({2, 1}, {2, 0}))
      .Input("depth_tensor", Tensor<int>({1}, {3}))
      .Expect("Out", Tensor<float>({2, 1, 3}, {0, 0, 1, 1, 0, 0}))
      .OnlyTheseDtypes()
      .Run();
  OpTest("one_hot")
      .Input("X", Tensor<int64_t>({2, 1}, {1, 5}))
      .Attr("depth", 2)
      .Attr("allow_out_of_range", true)
      .Expect("Out", Tensor<float>({2, 2}, {0, 1, 0, 0}))
      .OnlyTheseDtypes()
      .Run();
}

TEST(OneHot, RefusesAClassOutOfRange) {
  OpTest("one_hot_v2").Input("X", Tensor<int>({1}, {3})).Attr("depth", 3).ExpectRefusal("class 3");
  OpTest("one_hot_v2").Input("X", Tensor<int>({1}, {0})).ExpectRefusal("depth must be positive");
}

}  // namespace
}  // namespace skiff::testing
