#include <limits>

#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

template <typename T, typename Out = T>
void ExpectBinary(const char* type, const std::vector<T>& x, const std::vector<T>& y,
                  const std::vector<Out>& out) {
  SCOPED_TRACE(type);
  const DDim dims = {std::ssize(out)};
  OpTest(type)
      .Input("X", Tensor(dims, x))
      .Input("Y", Tensor(dims, y))
      .Expect("Out", Tensor(dims, out))
      .Run();
}

// The element of `x` that NumPy's rule pairs with element `index` of a tensor of `dims`.
float Stretched(const DenseTensor& x, const DDim& dims, int64_t index) {
  int64_t offset = 0;
  int64_t stride = 1;
  for (int back = 1; back <= x.rank(); ++back) {
    const int64_t size = x.dims()[x.rank() - back];
    offset += index % dims[dims.size() - back] % size * stride;
    index /= dims[dims.size() - back];
    stride *= size;
  }
  return x.data<float>()[offset];
}

// Subtraction shows operands that were swapped.
void ExpectStretches(const DDim& a, const DDim& b, const DDim& dims) {
  SCOPED_TRACE(phi::Format("%s and %s", a, b));
  for (const bool swap : {false, true}) {
    const DenseTensor x = Random(swap ? b : a, 1);
    const DenseTensor y = Random(swap ? a : b, 2);
    DenseTensor out(DataType::FLOAT32, dims);
    for (int64_t i = 0; i < out.numel(); ++i) {
      out.data<float>()[i] = Stretched(x, dims, i) - Stretched(y, dims, i);
    }
    OpTest("elementwise_sub")
        .Input("X", x)
        .Input("Y", y)
        .Expect("Out", out)
        .OnlyTheseDtypes()
        .Run();
  }
}

TEST(Elementwise, DoesArithmetic) {
  ExpectBinary<float>("elementwise_add", {6, 8, 2}, {3, 2, 1}, {9, 10, 3});
  ExpectBinary<float>("elementwise_sub", {6, 8, 2}, {3, 2, 4}, {3, 6, -2});
  ExpectBinary<float>("elementwise_mul", {6, 8, 2}, {3, 2, -1}, {18, 16, -2});
  ExpectBinary<float>("elementwise_div", {6, 8, 2}, {3, 2, 2}, {2, 4, 1});
  ExpectBinary<float>("elementwise_max", {6, -8, 2}, {3, 2, 2}, {6, 2, 2});
  ExpectBinary<float>("elementwise_min", {6, -8, 2}, {3, 2, 2}, {3, -8, 2});
  ExpectBinary<float>("elementwise_pow", {6, -2, 2}, {2, 3, 0}, {36, -8, 1});
}

TEST(Elementwise, StretchesEitherOperand) {
  ExpectStretches({2, 3, 5, 7}, {2, 3, 5, 7}, {2, 3, 5, 7});
  ExpectStretches({2, 3, 5, 7}, {}, {2, 3, 5, 7});
  ExpectStretches({2, 3, 5, 7}, {7}, {2, 3, 5, 7});
  ExpectStretches({2, 3, 5, 7}, {3, 5, 7}, {2, 3, 5, 7});
  ExpectStretches({2, 19, 5, 7}, {2, 1, 5, 7}, {2, 19, 5, 7});
  ExpectStretches({2, 1, 5, 1}, {3, 1, 7}, {2, 3, 5, 7});
  ExpectStretches({0, 3}, {1, 3}, {0, 3});
}

TEST(Elementwise, GatesMapsOfFewAndManyChannels) {
  for (const int64_t channels : {3, 8, 24, 53}) {
    ExpectStretches({2, channels, 9, 11}, {2, channels, 1, 1}, {2, channels, 9, 11});
  }
  ExpectStretches({3, 5, 131, 67}, {5, 1, 1}, {3, 5, 131, 67});
}

TEST(Elementwise, AlignsTheShorterOperandWithTheAxis) {
  const DenseTensor channels = Tensor<float>({2}, {10, 20});
  const DenseTensor sum = Tensor<float>({1, 2, 2}, {10, 11, 22, 23});
  OpTest("elementwise_add")
      .Input("X", Iota({1, 2, 2}))
      .Input("Y", channels)
      .Attr("axis", 1)
      .Expect("Out", sum)
      .Run();
  OpTest("elementwise_add")
      .Input("X", channels)
      .Input("Y", Iota({1, 2, 2}))
      .Attr("axis", 1)
      .Expect("Out", sum)
      .Run();
}

TEST(Elementwise, LetsTrailingOnesStickOut) {
  OpTest("elementwise_add")
      .Input("X", Iota({1, 2, 2}))
      .Input("Y", Tensor<float>({2, 1}, {10, 20}))
      .Attr("axis", 2)
      .Expect("Out", Tensor<float>({1, 2, 2}, {10, 21, 12, 23}))
      .Run();
}

TEST(Elementwise, KeepsTheLoDOfX) {
  OpTest("elementwise_add")
      .Input("X", WithLoD(Iota({3, 1}), {0, 1, 3}))
      .Input("Y", Iota({1}, 1))
      .Expect("Out", WithLoD(Iota({3, 1}, 1), {0, 1, 3}))
      .Run();
}

TEST(Elementwise, RoundsQuotientsOfNegativesAsPaddleDoes) {
  ExpectBinary<int>("elementwise_div", {7, -7, 7, -7}, {2, 2, -2, -2}, {3, -3, -3, 3});
  ExpectBinary<int>("elementwise_floordiv", {7, -7, 1, -7, -6}, {2, 2, -2, -2, 2},
                    {3, -4, -1, 3, -3});
  ExpectBinary<int>("elementwise_mod", {7, -7, 7, -7, -6}, {2, 2, -2, -2, 2}, {1, 1, -1, -1, 0});
  ExpectBinary<float>("elementwise_floordiv", {7.5F, -7, 1}, {2, 2, 0.1F}, {3, -4, 9});
  ExpectBinary<float>("elementwise_mod", {7.5F, -7, 7}, {2, 2, -2}, {1.5F, 1, -1});
}

TEST(Elementwise, NeverTrapsOnIntegerDivision) {
  constexpr int64_t kLowest = std::numeric_limits<int64_t>::lowest();
  ExpectBinary<int64_t>("elementwise_floordiv", {kLowest}, {-1}, {kLowest});
  ExpectBinary<int64_t>("elementwise_mod", {kLowest}, {-1}, {0});
  for (const char* type : {"elementwise_div", "elementwise_floordiv", "elementwise_mod"}) {
    OpTest(type)
        .Input("X", Tensor<int>({1}, {1}))
        .Input("Y", Tensor<int>({1}, {0}))
        .ExpectRefusal("division by zero");
  }
}

TEST(Elementwise, KeepsANanInXOnlyForPaddle3) {
  for (const char* type : {"elementwise_max", "elementwise_min"}) {
    ExpectBinary<float>(type, {kNan, 1}, {1, kNan}, {1, kNan});
    OpTest(type)
        .Input("X", Tensor<float>({2}, {kNan, 1}))
        .Input("Y", Tensor<float>({2}, {1, kNan}))
        .Attr("keep_nan", true)
        .Expect("Out", Tensor<float>({2}, {kNan, kNan}))
        .Run();
  }
}

TEST(Elementwise, RefusesOperandsThatDoNotMatch) {
  const auto refuses = [](const DenseTensor& y, int axis, const char* pattern) {
    OpTest("elementwise_add")
        .Input("X", Iota({2, 3, 4}))
        .Input("Y", y)
        .Attr("axis", axis)
        .ExpectRefusal(pattern);
  };
  refuses(Iota({3}), -1, "do not broadcast");
  refuses(Iota({4}), 1, "do not broadcast at axis 1");
  refuses(Iota({4, 2}), 2, "do not broadcast at axis 2");
  refuses(Iota({1}), 9, "at axis 9");
  refuses(Iota({3}), -2, "at axis -2");
  refuses(Tensor<int>({1}, {1}), -1, "Y must be float32");
}

TEST(Compare, OrdersNumbersAndNotNan) {
  const auto expect = [](const char* type, bool less, bool same, bool more, bool nan) {
    ExpectBinary<float, bool>(type, {0, 1, 1}, {1, 1, 0}, {less, same, more});
    ExpectBinary<float, bool>(type, {kNan}, {kNan}, {nan});
  };
  expect("equal", false, true, false, false);
  expect("not_equal", true, false, true, true);
  expect("less_than", true, false, false, false);
  expect("less_equal", true, true, false, false);
  expect("greater_than", false, false, true, false);
  expect("greater_equal", false, true, true, false);
}

TEST(Compare, HasTheToleranceOfEachPaddle) {
  for (const bool strict : {false, true}) {
    OpTest("equal")
        .Input("X", Tensor<float>({3}, {1e-7F, 1e-9F, 1e-16F}))
        .Input("Y", Iota({}))
        .Attr("strict", strict)
        .Expect("Out", Tensor<bool>({3}, {false, !strict, true}))
        .Run();
  }
}

TEST(Logic, TakesAnythingButZeroForTrue) {
  ExpectBinary<float, bool>("logical_and", {0, 0, 2, 3}, {0, 1, 0, 4}, {false, false, false, true});
  ExpectBinary<float, bool>("logical_or", {0, 0, 2, 3}, {0, 1, 0, 4}, {false, true, true, true});
  ExpectBinary<float, bool>("logical_xor", {0, 0, 2, 3}, {0, 1, 0, 4}, {false, true, true, false});
}

TEST(Logic, CombinesBits) {
  ExpectBinary<int>("bitwise_and", {12, -1}, {10, 5}, {8, 5});
  ExpectBinary<int>("bitwise_or", {12, -1}, {10, 5}, {14, -1});
  ExpectBinary<int>("bitwise_xor", {12, -1}, {10, 5}, {6, -6});
}

TEST(Where, ChoosesBetweenStretchedOperands) {
  OpTest("where")
      .Input("Condition", Tensor<bool>({2, 1}, {true, false}))
      .Input("X", Iota({2, 2}))
      .Input("Y", Iota({2}, 8))
      .Expect("Out", Tensor<float>({2, 2}, {0, 1, 8, 9}))
      .Run();
  OpTest("where")
      .Input("Condition", Iota({2}))
      .Input("X", Iota({2}))
      .Input("Y", Iota({2}))
      .ExpectRefusal("Condition must be bool");
}

TEST(Sum, AddsAllTermsAndSkipsEmptyOnes) {
  OpTest("sum")
      .Input("X", Iota({1, 2, 3}))
      .Input("X", Iota({1, 2, 3}, 1))
      .Input("X", Iota({1, 2, 3}, 2))
      .Expect("Out", Iota({1, 2, 3}, 3, 3))
      .Run();
  OpTest("sum").Input("X", Iota({0})).Input("X", Iota({2})).Expect("Out", Iota({2})).Run();
  OpTest("sum").Input("X", Iota({3})).Input("X", Iota({2})).ExpectRefusal("X must have shape");
}

}  // namespace
}  // namespace skiff::testing
