#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

DenseTensor ColumnStretched() { return Tensor<float>({1, 2, 3}, {0, 0, 0, 1, 1, 1}); }

TEST(Expand, StretchesOnesAndKeepsMinusOne) {
  OpTest("expand_v2")
      .Input("X", Iota({2, 1}))
      .Attr("shape", Ints{1, -1, 3})
      .Expect("Out", ColumnStretched())
      .Run();
  OpTest("expand_v2")
      .Input("X", Iota({}, 5))
      .Input("expand_shapes_tensor", Tensor<int>({1}, {3}))
      .Attr("shape", Ints{-2})
      .Expect("Out", Iota({3}, 5, 0))
      .Run();
}

TEST(Expand, RefusesAShapeThatXDoesNotBroadcastTo) {
  for (const Ints& shape : {Ints{4}, Ints{}, Ints{-1, 2}}) {
    OpTest("expand_v2").Input("X", Iota({2})).Attr("shape", shape).ExpectRefusal("cannot expand");
  }
}

TEST(ExpandAs, PrefersYToTheAttribute) {
  OpTest("expand_as_v2")
      .Input("X", Iota({2, 1}))
      .Input("Y", Iota({1, 2, 3}))
      .Attr("target_shape", Ints{-1, 2, 9})
      .Expect("Out", ColumnStretched())
      .Run();
  OpTest("expand_as_v2")
      .Input("X", Iota({2, 1}))
      .Attr("target_shape", Ints{1, 2, 3})
      .Expect("Out", ColumnStretched())
      .Run();
}

TEST(BroadcastTensors, GivesAllTheCommonShape) {
  OpTest("broadcast_tensors")
      .Input("X", Iota({1, 2, 1}))
      .Input("X", Iota({3}))
      .Expect("Out", ColumnStretched())
      .Expect("Out", Tensor<float>({1, 2, 3}, {0, 1, 2, 0, 1, 2}))
      .Run();
}

TEST(Tile, RepeatsTheWholeAlongEachAxis) {
  const DenseTensor want = Tensor<float>({4, 4}, {0, 1, 0, 1, 2, 3, 2, 3, 0, 1, 0, 1, 2, 3, 2, 3});
  OpTest("tile")
      .Input("X", Iota({2, 2}))
      .Attr("repeat_times", Ints{2, 2})
      .Expect("Out", want)
      .Run();
  OpTest("expand")
      .Input("X", Iota({2, 2}))
      .Input("ExpandTimes", Tensor<int>({2}, {2, 2}))
      .Expect("Out", want)
      .Run();
}

TEST(Tile, PadsTheShorterOfXAndTheRepeats) {
  OpTest("tile")
      .Input("X", Iota({2}))
      .Attr("repeat_times", Ints{2, 1})
      .Expect("Out", Tensor<float>({2, 2}, {0, 1, 0, 1}))
      .Run();
  OpTest("tile")
      .Input("X", Iota({1, 2, 1}))
      .Attr("repeat_times", Ints{3})
      .Expect("Out", ColumnStretched())
      .Run();
  OpTest("tile")
      .Input("X", Iota({2}))
      .Attr("repeat_times", Ints{-1})
      .ExpectRefusal("cannot repeat");
}

TEST(Meshgrid, VariesEachOutputAlongOneAxis) {
  OpTest("meshgrid")
      .Input("X", Iota({2}))
      .Input("X", Iota({3}, 5))
      .Expect("Out", Tensor<float>({2, 3}, {0, 0, 0, 1, 1, 1}))
      .Expect("Out", Tensor<float>({2, 3}, {5, 6, 7, 5, 6, 7}))
      .Run();
  OpTest("meshgrid").Input("X", Iota({2, 2})).Expect("Out", Iota({})).ExpectRefusal("rank 1");
}

TEST(Flip, ReversesEachNamedAxisOnce) {
  for (const char* type : {"flip", "reverse"}) {
    OpTest(type)
        .Input("X", Iota({2, 2, 2}))
        .Attr("axis", Ints{0, -1, 2})
        .Expect("Out", Tensor<float>({2, 2, 2}, {5, 4, 7, 6, 1, 0, 3, 2}))
        .Run();
  }
  OpTest("flip").Input("X", Iota({2})).Attr("axis", Ints{1}).ExpectRefusal("out of range");
}

TEST(Roll, WrapsAroundAxesOrTheWhole) {
  OpTest("roll")
      .Input("X", Iota({2, 3}))
      .Attr("shifts", Longs{1, -4})
      .Attr("axis", Longs{0, -1})
      .Expect("Out", Tensor<float>({2, 3}, {4, 5, 3, 1, 2, 0}))
      .Run();
  OpTest("roll")
      .Input("X", Iota({2, 3}))
      .Input("ShiftsTensor", Tensor<int64_t>({1}, {2}))
      .Expect("Out", Tensor<float>({2, 3}, {4, 5, 0, 1, 2, 3}))
      .Run();
  OpTest("roll").Input("X", Iota({2})).Attr("shifts", Longs{1, 1}).ExpectRefusal("2 shifts for 0");
}

TEST(TrilTriu, KeepsATriangleOfEachMatrix) {
  const auto expect = [](bool lower, int diagonal, const Floats& want) {
    OpTest("tril_triu")
        .Input("X", Iota({2, 2, 2}, 1))
        .Attr("lower", lower)
        .Attr("diagonal", diagonal)
        .Expect("Out", Tensor<float>({2, 2, 2}, want))
        .Run();
  };
  expect(true, 0, {1, 0, 3, 4, 5, 0, 7, 8});
  expect(false, 1, {0, 2, 0, 0, 0, 6, 0, 0});
  expect(false, -9, {1, 2, 3, 4, 5, 6, 7, 8});
  OpTest("tril_triu").Input("X", Iota({2})).ExpectRefusal("rank 2 or more");
}

}  // namespace
}  // namespace skiff::testing
