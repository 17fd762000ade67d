#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

DenseTensor Index(const DDim& dims, const Longs& values) { return Tensor<int64_t>(dims, values); }

TEST(Gather, PicksSlicesAlongAnAxis) {
  const DenseTensor want = Tensor<float>({2, 3}, {2, 0, 2, 5, 3, 5});
  OpTest("gather")
      .Input("X", Iota({2, 3}))
      .Input("Index", Tensor<int>({3, 1}, {2, 0, -1}))
      .Input("Axis", Tensor<int>({1}, {1}))
      .Expect("Out", want)
      .Run();
  OpTest("index_select")
      .Input("X", Iota({2, 3}))
      .Input("Index", Index({3}, {2, 0, 2}))
      .Attr("dim", -1)
      .Expect("Out", want)
      .Run();
}

TEST(Gather, RemovesTheAxisForAScalarIndex) {
  OpTest("gather")
      .Input("X", Iota({2, 3}))
      .Input("Index", Index({}, {1}))
      .Expect("Out", Iota({3}, 3))
      .Run();
}

TEST(Gather, RefusesABadIndex) {
  const auto refuses = [](const DDim& dims, const DenseTensor& index, const char* pattern) {
    OpTest("gather").Input("X", Iota(dims)).Input("Index", index).ExpectRefusal(pattern);
  };
  refuses({2}, Index({1}, {2}), "index 2 is out of range");
  refuses({2}, Index({1}, {-3}), "index -3 is out of range");
  refuses({0}, Index({1}, {0}), "index 0 is out of range");
  refuses({2}, Index({1, 2}, {0, 0}), "Index must have a shape");
  refuses({2}, Iota({1}), "must hold integers");
}

TEST(GatherNd, PicksElementsSlicesOrTheWhole) {
  const auto expect = [](const DenseTensor& index, const DenseTensor& want) {
    OpTest("gather_nd").Input("X", Iota({2, 2})).Input("Index", index).Expect("Out", want).Run();
  };
  expect(Index({2, 2}, {1, 0, 0, -1}), Tensor<float>({2}, {2, 1}));
  expect(Index({1}, {1}), Iota({2}, 2));
  expect(Index({2, 0}, {}), Tensor<float>({2, 2, 2}, {0, 1, 2, 3, 0, 1, 2, 3}));
  OpTest("gather_nd")
      .Input("X", Iota({2}))
      .Input("Index", Index({2}, {0, 0}))
      .ExpectRefusal("2 coordinates");
}

TEST(IndexSample, PicksWithinEachRow) {
  OpTest("index_sample")
      .Input("X", Iota({2, 3}))
      .Input("Index", Index({2, 2}, {2, 0, 1, 1}))
      .Expect("Out", Tensor<float>({2, 2}, {2, 0, 4, 4}))
      .Run();
}

TEST(TakeAlongAxis, TakesAnIndexThatIsSmallerButNotLarger) {
  OpTest("take_along_axis")
      .Input("Input", Iota({2, 3}))
      .Input("Index", Index({3, 2}, {1, 0, 0, 1, -1, -1}))
      .Attr("Axis", 0)
      .Expect("Result", Tensor<float>({3, 2}, {3, 1, 0, 4, 3, 4}))
      .Run();
  OpTest("take_along_axis")
      .Input("Input", Iota({2, 1}))
      .Input("Index", Index({1, 2}, {0, 0}))
      .Attr("Axis", 0)
      .ExpectRefusal("is larger than");
}

TEST(TakeAlongAxis, FlattensTheOtherDimensionsAsPaddleDoes) {
  OpTest("take_along_axis")
      .Input("Input", Iota({2, 2, 3}))
      .Input("Index", Index({1, 2, 1}, {0, 1}))
      .Attr("Axis", 0)
      .Expect("Result", Tensor<float>({1, 2, 1}, {0, 7}))
      .Run();
}

TEST(PutAlongAxis, ReducesTheValuesThatReachOneElement) {
  const auto expect = [](const char* reduce, bool include_self, const Floats& want) {
    OpTest("put_along_axis")
        .Input("Input", Iota({2, 3}, 1))
        .Input("Index", Tensor<int>({2, 2}, {0, 0, 2, -2}))
        .Input("Value", Tensor<float>({2, 2}, {12, 20, 30, 3}))
        .Attr("Axis", -1)
        .Attr("Reduce", reduce)
        .Attr("Include_self", include_self)
        .Expect("Result", Tensor<float>({2, 3}, want))
        .Run();
  };
  expect("assign", true, {20, 2, 3, 4, 3, 30});
  expect("add", true, {33, 2, 3, 4, 8, 36});
  expect("add", false, {32, 2, 3, 4, 3, 30});
  expect("mul", true, {240, 2, 3, 4, 15, 180});
  expect("mean", true, {11, 2, 3, 4, 4, 18});
  expect("mean", false, {16, 2, 3, 4, 3, 30});
  expect("amax", true, {20, 2, 3, 4, 5, 30});
  expect("amin", false, {12, 2, 3, 4, 3, 30});
}

TEST(PutAlongAxis, TakesLargerValuesButNoIndexOutOfRange) {
  const auto test = [](const Longs& index, const DDim& values) {
    return OpTest("put_along_axis")
        .Input("Input", Iota({2, 2, 3}))
        .Input("Index", Index({1, 2, 1}, index))
        .Input("Value", Iota(values, 100))
        .Attr("Axis", 0);
  };
  test({1, 1}, {2, 2, 3})
      .Expect("Result", Tensor<float>({2, 2, 3}, {0, 1, 2, 3, 4, 5, 100, 101, 8, 9, 10, 11}))
      .Run();
  test({1, 2}, {1, 2, 1}).ExpectRefusal("the index 2 is out of range");
  test({1, 1}, {1, 1, 1}).ExpectRefusal("is smaller than Index");
}

TEST(MaskedSelect, BroadcastsTheMaskAndMayFindNothing) {
  const auto expect = [](const std::vector<bool>& mask, const DenseTensor& want) {
    OpTest("masked_select")
        .Input("X", Iota({2, 3}))
        .Input("Mask", Tensor<bool>({3}, mask))
        .Expect("Y", want)
        .Run();
  };
  expect({true, false, true}, Tensor<float>({4}, {0, 2, 3, 5}));
  expect({false, false, false}, Iota({0}));
}

TEST(WhereIndex, ListsCoordinates) {
  const auto expect = [](const DenseTensor& condition, const DenseTensor& want) {
    OpTest("where_index").Input("Condition", condition).Expect("Out", want).Run();
  };
  expect(Tensor<float>({2, 3}, {0, 0.5, 0, -2, 0, 1}), Index({3, 2}, {0, 1, 1, 0, 1, 2}));
  expect(Iota({0, 3}), Index({0, 2}, {}));
  expect(Iota({}, 1), Index({1, 0}, {}));
}

TEST(Scatter, KeepsTheLastUpdateOrTheirSum) {
  const auto expect = [](bool overwrite, const Floats& want) {
    OpTest("scatter")
        .Input("X", Iota({3, 2}))
        .Input("Ids", Index({2}, {1, 1}))
        .Input("Updates", Iota({2, 2}, 10))
        .Attr("overwrite", overwrite)
        .Expect("Out", Tensor<float>({3, 2}, want))
        .Run();
  };
  expect(true, {0, 1, 12, 13, 4, 5});
  expect(false, {0, 1, 22, 24, 4, 5});
}

TEST(Scatter, RefusesToReachBeyondEitherTensor) {
  const auto refuses = [](const DenseTensor& ids, const DDim& updates, const char* pattern) {
    OpTest("scatter")
        .Input("X", Iota({3, 2}))
        .Input("Ids", ids)
        .Input("Updates", Iota(updates))
        .ExpectRefusal(pattern);
  };
  refuses(Index({1}, {3}), {1, 2}, "out of range");
  refuses(Index({2}, {0, 1}), {1, 2}, "1 rows for 2 indices");
  refuses(Index({1}, {0}), {1, 1}, "Updates must have shape");
}

TEST(ScatterNdAdd, AddsEveryUpdate) {
  OpTest("scatter_nd_add")
      .Input("X", Iota({2, 2}))
      .Input("Index", Index({3, 2}, {0, 1, 1, 0, 0, 1}))
      .Input("Updates", Iota({3}, 10))
      .Expect("Out", Tensor<float>({2, 2}, {0, 23, 13, 3}))
      .Run();
}

TEST(IndexPut, BroadcastsIndicesAndAccumulates) {
  OpTest("index_put")
      .Input("x", Iota({2, 3}))
      .Input("indices", Index({2, 1}, {1, 1}))
      .Input("indices", Tensor<int>({2}, {0, -1}))
      .Input("value", Iota({2}, 10))
      .Attr("accumulate", true)
      .Expect("out", Tensor<float>({2, 3}, {0, 1, 2, 23, 4, 27}))
      .Run();
}

TEST(IndexPut, WritesWholeSlicesUnderAMask) {
  const auto masked = [](OpTest&& test, const DenseTensor& value) -> OpTest& {
    return test.Input("x", Iota({3, 2}))
        .Input("indices", Tensor<bool>({3}, {true, false, true}))
        .Input("value", value);
  };
  masked(OpTest("index_put"), Iota({2, 1}, 8))
      .Expect("out", Tensor<float>({3, 2}, {8, 8, 2, 3, 9, 9}))
      .Run();
  masked(OpTest("index_put"), Iota({3, 1})).ExpectRefusal("cannot assign");
}

}  // namespace
}  // namespace skiff::testing
