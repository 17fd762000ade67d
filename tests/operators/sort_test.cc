#include <limits>

#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// 0, 1, 2, 0, 1, 2...: long enough for an unstable sort to show.
DenseTensor Ties() {
  Floats values(40);
  for (int i = 0; i < 40; ++i) values[i] = static_cast<float>(i % 3);
  return Tensor({40}, values);
}

TEST(ArgExtreme, FindsTheFirstAlongAnAxis) {
  const DenseTensor x = Tensor<float>({1, 3, 2, 2}, {1, 5, 2, 0, 4, 5, 2, 7, 0, 1, 3, 7});
  OpTest("arg_max")
      .Input("X", x)
      .Attr("axis", 1)
      .Expect("Out", Tensor<int64_t>({1, 2, 2}, {1, 0, 2, 1}))
      .Run();
  OpTest("arg_max")
      .Input("X", x)
      .Attr("axis", -1)
      .Expect("Out", Tensor<int64_t>({1, 3, 2}, {1, 0, 1, 1, 1, 1}))
      .Run();
  OpTest("arg_min")
      .Input("X", x)
      .Attr("axis", 1)
      .Attr("keepdims", true)
      .Attr("dtype", 2)
      .Expect("Out", Tensor<int>({1, 1, 2, 2}, {2, 2, 0, 0}))
      .Run();
  OpTest("arg_max")
      .Input("X", x)
      .Attr("axis", 0)
      .Attr("flatten", true)
      .Expect("Out", Tensor<int64_t>({}, {7}))
      .Run();
}

TEST(ArgExtreme, PassesOverNan) {
  const DenseTensor x = Tensor<float>({2, 3}, {kNan, 1, 2, 1, 2, kNan});
  OpTest("arg_max").Input("X", x).Attr("axis", 1).Expect("Out", Tensor<int64_t>({2}, {2, 1})).Run();
  OpTest("arg_min").Input("X", x).Attr("axis", 1).Expect("Out", Tensor<int64_t>({2}, {1, 0})).Run();
}

TEST(ArgExtreme, RefusesWhatHasNoIndex) {
  OpTest("arg_max").Input("X", Iota({2, 0})).Attr("axis", 1).ExpectRefusal("no elements");
  OpTest("arg_max")
      .Input("X", Iota({2}))
      .Attr("axis", 0)
      .Attr("dtype", 5)
      .ExpectRefusal("int32 or int64");
}

TEST(Argsort, SortsAlongAnyAxis) {
  OpTest("argsort")
      .Input("X", Tensor<float>({3, 2}, {3, -1, -2, -4, 0, 5}))
      .Attr("axis", 0)
      .Expect("Out", Tensor<float>({3, 2}, {-2, -4, 0, -1, 3, 5}))
      .Expect("Indices", Tensor<int64_t>({3, 2}, {1, 1, 2, 0, 0, 2}))
      .Run();
}

TEST(Argsort, TakesNanForTheLargest) {
  OpTest("argsort")
      .Input("X", Tensor<float>({3}, {1, kNan, 3}))
      .Attr("descending", true)
      .Expect("Out", Tensor<float>({3}, {kNan, 3, 1}))
      .Expect("Indices", Tensor<int64_t>({3}, {1, 2, 0}))
      .Run();
}

TEST(Argsort, KeepsTiesInOrderIfStable) {
  Floats values;
  Longs indices;
  for (int value = 2; value >= 0; --value) {
    for (int i = value; i < 40; i += 3) {
      values.push_back(static_cast<float>(value));
      indices.push_back(i);
    }
  }
  OpTest("argsort")
      .Input("X", Ties())
      .Attr("descending", true)
      .Attr("stable", true)
      .Expect("Out", Tensor({40}, values))
      .Expect("Indices", Tensor({40}, indices))
      .Run();
}

TEST(TopK, TakesTheSmallestAlongAnAxisWithKFromATensor) {
  OpTest("top_k_v2")
      .Input("X", Tensor<float>({3, 2}, {3, -1, -2, -4, 0, 5}))
      .Input("K", Tensor<int>({1}, {2}))
      .Attr("axis", 0)
      .Attr("largest", false)
      .Expect("Out", Tensor<float>({2, 2}, {-2, -4, 0, -1}))
      .Expect("Indices", Tensor<int64_t>({2, 2}, {1, 1, 2, 0}))
      .Run();
}

TEST(TopK, PicksAFewFromMany) {
  OpTest("top_k_v2")
      .Input("X", Iota({200}))
      .Attr("k", 2)
      .Expect("Out", Iota({2}, 199, -1))
      .Expect("Indices", Tensor<int64_t>({2}, {199, 198}))
      .Run();
}

// The indices are Paddle 2.6's.
TEST(TopK, BreaksTiesAsPaddleDoes) {
  OpTest("top_k_v2")
      .Input("X", Ties())
      .Attr("k", 6)
      .Expect("Out", Iota({6}, 2, 0))
      .Expect("Indices", Tensor<int64_t>({6}, {14, 8, 11, 26, 17, 20}))
      .Run();
  OpTest("top_k")
      .Input("X", Ties())
      .Attr("k", 6)
      .Expect("Out", Iota({6}, 2, 0))
      .Expect("Indices", Tensor<int64_t>({6}, {11, 8, 14, 17, 2, 5}))
      .Run();
}

TEST(TopK, RefusesAKThatDoesNotFit) {
  OpTest("top_k_v2").Input("X", Iota({3})).Attr("k", 4).ExpectRefusal("only 3 element");
  OpTest("top_k").Input("X", Iota({3})).Attr("k", -1).ExpectRefusal("k must be 1 or more");
}

}  // namespace
}  // namespace skiff::testing
