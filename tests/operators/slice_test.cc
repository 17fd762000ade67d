#include <limits>

#include "skiff/framework/builder/program_builder.h"
#include "skiff/framework/executor/executor.h"
#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();
constexpr int64_t kLowest = std::numeric_limits<int64_t>::lowest();

OpTest& Cut(OpTest&& test, const Longs& axes, const Longs& starts, const Longs& ends) {
  return test.Attr("axes", axes).Attr("starts", starts).Attr("ends", ends);
}

TEST(Slice, ClampsBoundsAndCountsFromTheEnd) {
  Cut(OpTest("slice"), {1, -1}, {-2, kLowest}, {kHighest, -1})
      .Input("Input", Iota({1, 3, 3}))
      .Expect("Out", Tensor<float>({1, 2, 2}, {3, 4, 6, 7}))
      .Run();
  Cut(OpTest("slice"), {0}, {2}, {1}).Input("Input", Iota({3})).Expect("Out", Iota({0})).Run();
}

TEST(Slice, DecreasesEveryAxisToAScalar) {
  Cut(OpTest("slice"), {0}, {2}, {3})
      .Input("Input", Iota({4}))
      .Attr("decrease_axis", Ints{0})
      .Expect("Out", Iota({}, 2))
      .Run();
}

TEST(Slice, DecreasesTheChannels) {
  Cut(OpTest("slice"), {1}, {1}, {2})
      .Input("Input", Iota({1, 2, 2, 3}))
      .Attr("decrease_axis", Ints{1})
      .Expect("Out", Iota({1, 2, 3}, 6))
      .Run();
}

TEST(Slice, TakesTheLastElementWhenATensorHoldsMinusOne) {
  Cut(OpTest("slice"), {0}, {-1}, {-1})
      .Input("Input", Iota({3, 2}))
      .Input("StartsTensorList", Tensor<int>({}, {-1}))
      .Input("EndsTensor", Tensor<int64_t>({1}, {0}))
      .Attr("decrease_axis", Ints{0})
      .Expect("Out", Iota({2}, 4))
      .Run();
}

TEST(Slice, KeepsLoDWithTheRows) {
  Cut(OpTest("slice"), {1}, {1}, {2})
      .Input("Input", WithLoD(Iota({3, 2}), {0, 2, 3}))
      .Expect("Out", WithLoD(Iota({3, 1}, 1, 2), {0, 2, 3}))
      .Run();
}

TEST(Slice, RefusesABadIndex) {
  Cut(OpTest("slice"), {0}, {0, 0}, {1}).Input("Input", Iota({3})).ExpectRefusal("2 starts for 1");
  Cut(OpTest("slice"), {0}, {0}, {1}).Input("Input", Iota({})).ExpectRefusal("rank 1 or more");
  Cut(OpTest("slice"), {0}, {3}, {4})
      .Input("Input", Iota({3}))
      .Attr("decrease_axis", Ints{0})
      .ExpectRefusal("selects 0 elements");
}

TEST(StridedSlice, StepsBothWays) {
  Cut(OpTest("strided_slice"), {1, 2}, {0, -1}, {3, 0})
      .Attr("strides", Ints{2, -2})
      .Input("Input", Iota({1, 3, 4}))
      .Expect("Out", Tensor<float>({1, 2, 2}, {3, 1, 11, 9}))
      .Run();
}

void ExpectBackwards(int64_t end, bool python_bounds, int64_t count) {
  Cut(OpTest("strided_slice"), {0}, {2}, {end})
      .Attr("strides", Ints{-1})
      .Attr("python_bounds", python_bounds)
      .Input("Input", Iota({4}))
      .Expect("Out", Iota({count}, 2, -1))
      .Run();
}

TEST(StridedSlice, ReadsANegativeEndAsTheFormatOfTheFileDoes) {
  ExpectBackwards(-1, false, 3);
  ExpectBackwards(-1, true, 0);
  ExpectBackwards(-9, false, 2);
  ExpectBackwards(-9, true, 3);
}

TEST(StridedSlice, TakesAnyStepButZero) {
  Cut(OpTest("strided_slice"), {0}, {kHighest}, {0})
      .Attr("strides", Longs{kLowest})
      .Input("Input", Iota({3, 2}))
      .Expect("Out", Iota({1, 2}, 4))
      .Run();
  Cut(OpTest("strided_slice"), {0}, {0}, {1})
      .Attr("strides", Ints{0})
      .Input("Input", Iota({3}))
      .ExpectRefusal("step along axis 0 is 0");
}

TEST(SetValue, BroadcastsConstantsUnderEitherName) {
  for (const char* name : {"values", "fp32_values"}) {
    Cut(OpTest("set_value"), {1}, {0}, {3})
        .Attr("steps", Longs{2})
        .Attr("shape", Longs{2})
        .Attr(name, Floats{8, 9})
        .Attr("int32_values", Ints{})
        .Input("Input", Iota({2, 3}))
        .Expect("Out", Tensor<float>({2, 3}, {8, 1, 9, 8, 4, 9}))
        .Run();
  }
}

TEST(SetValue, AlignsATensorAfterIntegersAndNone) {
  // x[::-1, 1, None] = [[8], [9]]
  Cut(OpTest("set_value"), {0, 1}, {kHighest, 1}, {-1, 2})
      .Attr("steps", Longs{-1, 1})
      .Attr("decrease_axes", Longs{1})
      .Attr("none_axes", Longs{2})
      .Input("Input", Iota({2, 3}))
      .Input("ValueTensor", Iota({2, 1}, 8))
      .Expect("Out", Tensor<float>({2, 3}, {0, 9, 2, 3, 8, 5}))
      .Run();
}

TEST(SetValue, LeavesAllAsItIsForAnEmptyWindow) {
  Cut(OpTest("set_value"), {0}, {2}, {2})
      .Input("Input", Iota({3}))
      .Input("ValueTensor", Iota({0}))
      .Expect("Out", Iota({3}))
      .Run();
}

TEST(SetValue, DoesNothingWhenATensorIndexHoldsMinusOneAsInPaddle) {
  Cut(OpTest("set_value"), {0}, {-1}, {0})
      .Attr("decrease_axes", Longs{0})
      .Input("Input", Iota({3}))
      .Input("ValueTensor", Iota({}, 9))
      .Expect("Out", Iota({3}))
      .Run();
}

TEST(SetValue, ReadsTheWholeValueBeforeWritingOverIt) {
  framework::ProgramBuilder builder;
  // An intermediate, unlike a feed, may be overwritten.
  const std::string x = builder.Op("flip", {{"X", {builder.Data("x", {4})}}}, {{"axis", Ints{0}}});
  const std::string reversed = builder.Op(
      "set_value", {{"Input", {x}}, {"ValueTensor", {x}}},
      {{"axes", Longs{0}}, {"starts", Longs{3}}, {"ends", Longs{-1}}, {"steps", Longs{-1}}});
  builder.Fetch(builder.Op("flip", {{"X", {reversed}}}, {{"axis", Ints{0}}}));
  const auto results =
      framework::Executor().Run(builder.program(), builder.parameters(), {{"x", Iota({4})}});
  EXPECT_TRUE(TensorsMatch(results[0], Iota({4}, 3, -1)));
}

TEST(SetValue, RefusesAValueThatDoesNotFit) {
  Cut(OpTest("set_value"), {0}, {0}, {2})
      .Input("Input", Iota({3}))
      .Input("ValueTensor", Iota({3}))
      .ExpectRefusal("cannot assign");
  Cut(OpTest("set_value"), {0}, {0}, {2})
      .Input("Input", Iota({3}))
      .Attr("shape", Longs{2})
      .Attr("values", Floats{1})
      .ExpectRefusal("1 values do not fill");
}

}  // namespace
}  // namespace skiff::testing
