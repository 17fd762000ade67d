#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

void ExpectView(OpTest& test, const DDim& from, const DDim& to) {
  test.Input("X", Iota(from)).Expect("Out", Iota(to)).Run();
}

TEST(Reshape, CopiesASizeForZeroAndInfersMinusOne) {
  for (const char* type : {"reshape", "reshape2"}) {
    ExpectView(OpTest(type).Attr("shape", Ints{0, -1}), {2, 3, 4}, {2, 12});
  }
}

TEST(Reshape, GoesToAndFromZeroDimensions) {
  ExpectView(OpTest("reshape2").Attr("shape", Ints{}), {1, 1}, {});
  ExpectView(OpTest("reshape2").Attr("shape", Ints{-1, 1}), {}, {1, 1});
}

TEST(Reshape, TakesSizesFromTensorsOfEitherRank) {
  ExpectView(OpTest("reshape2")
                 .Attr("shape", Ints{-1, -1})
                 .Input("ShapeTensor", Tensor<int>({}, {3}))
                 .Input("ShapeTensor", Tensor<int>({1}, {-1})),
             {2, 3, 4}, {3, 8});
  ExpectView(OpTest("reshape2").Input("Shape", Tensor<int>({2}, {6, 4})), {2, 3, 4}, {6, 4});
}

TEST(Reshape, KeepsZeroInAnEmptyTensor) {
  ExpectView(OpTest("reshape2").Attr("shape", Ints{0, 5}), {3, 0}, {0, 5});
  ExpectView(OpTest("reshape2").Attr("shape", Ints{0, -1}), {0, 3, 4}, {0, 12});
  ExpectView(OpTest("reshape2").Attr("shape", Ints{-1, 4}), {0, 8}, {0, 4});
}

TEST(Reshape, KeepsLoDWithTheRows) {
  OpTest("reshape2")
      .Input("X", WithLoD(Iota({3, 2, 2}), {0, 1, 3}))
      .Attr("shape", Ints{-1, 4})
      .Expect("Out", WithLoD(Iota({3, 4}), {0, 1, 3}))
      .Run();
}

TEST(Reshape, RefusesToChangeTheNumberOfElements) {
  const auto refuses = [](const DDim& dims, const Ints& shape, const char* pattern) {
    OpTest("reshape2").Input("X", Iota(dims)).Attr("shape", shape).ExpectRefusal(pattern);
  };
  refuses({0, 1, 7, 1}, {52, 7, 1}, "cannot reshape.*numbers of elements differ");
  refuses({2, 3}, {4, -1}, "do not divide");
  refuses({2, 3}, {-1, -1}, "only one size may be -1");
  refuses({6}, {6, 0}, "no size to copy");
}

TEST(Squeeze, RemovesOnlySizesOfOne) {
  for (const char* type : {"squeeze", "squeeze2"}) {
    ExpectView(OpTest(type).Attr("axes", Ints{1, -1}), {1, 3, 1}, {1, 3});
  }
  ExpectView(OpTest("squeeze2").Attr("axes", Ints{}), {1, 3, 1}, {3});
  ExpectView(OpTest("squeeze2").Attr("axes", Ints{0}), {}, {});
  OpTest("squeeze2").Input("X", Iota({1})).Attr("axes", Ints{1}).ExpectRefusal("out of range");
}

TEST(Unsqueeze, CountsEachAxisInTheResultSoFar) {
  for (const char* type : {"unsqueeze", "unsqueeze2"}) {
    ExpectView(OpTest(type).Attr("axes", Ints{2, 0, -2}), {2, 3}, {1, 2, 3, 1, 1});
  }
  ExpectView(OpTest("unsqueeze2").Input("AxesTensor", Tensor<int>({1}, {1})), {2, 3}, {2, 1, 3});
  OpTest("unsqueeze2").Input("X", Iota({2})).Attr("axes", Ints{2}).ExpectRefusal("out of range");
}

TEST(Flatten, MakesAMatrix) {
  ExpectView(OpTest("flatten").Attr("axis", 0), {2, 3}, {1, 6});
  ExpectView(OpTest("flatten2").Attr("axis", 2), {2, 3, 4}, {6, 4});
  OpTest("flatten2").Input("X", Iota({2})).Attr("axis", 2).ExpectRefusal("rank 2 or more");
}

TEST(FlattenContiguousRange, MergesNeighbours) {
  const char* type = "flatten_contiguous_range";
  ExpectView(OpTest(type).Attr("stop_axis", -2), {2, 3, 4, 2}, {2, 12, 2});
  ExpectView(OpTest(type).Attr("start_axis", 0).Attr("stop_axis", -1), {}, {1});
  OpTest(type).Input("X", Iota({2, 3})).Attr("stop_axis", 0).ExpectRefusal("comes after");
}

}  // namespace
}  // namespace skiff::testing
