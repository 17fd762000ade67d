#include <limits>

#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

void ExpectRows(const char* type, const DenseTensor& x, const DenseTensor& out) {
  SCOPED_TRACE(type);
  OpTest(type).Input("X", x).Attr("dim", Ints{-1}).Expect("Out", out).Run();
}

TEST(Reduce, FoldsRows) {
  const DenseTensor x = Tensor<float>({2, 2}, {3, 1, -2, 4});
  ExpectRows("reduce_mean", x, Tensor<float>({2}, {2, 1}));
  ExpectRows("reduce_prod", x, Tensor<float>({2}, {3, -8}));
  ExpectRows("reduce_max", x, Tensor<float>({2}, {3, 4}));
  ExpectRows("reduce_amax", x, Tensor<float>({2}, {3, 4}));
  ExpectRows("reduce_min", x, Tensor<float>({2}, {1, -2}));
  ExpectRows("reduce_amin", x, Tensor<float>({2}, {1, -2}));
  ExpectRows("frobenius_norm", Iota({1, 2}, 3), Tensor<float>({1}, {5}));
  const DenseTensor flags = Tensor<float>({3, 2}, {0, 0, 0, 2, 1, 1});
  ExpectRows("reduce_any", flags, Tensor<bool>({3}, {false, true, true}));
  ExpectRows("reduce_all", flags, Tensor<bool>({3}, {false, false, true}));
}

TEST(Reduce, SumsEverySetOfAxes) {
  const DDim dims = {2, 11, 5, 9};
  const DenseTensor x = Random(dims, 1);
  for (int set = 1; set < 16; ++set) {
    Ints axes;
    DDim kept = dims;
    DDim dropped;
    for (int axis = 0; axis < 4; ++axis) {
      if ((set >> axis & 1) == 0) {
        dropped.push_back(dims[axis]);
        continue;
      }
      axes.push_back(axis);
      kept[axis] = 1;
    }
    Floats sums(kept.Product());
    for (int64_t i = 0; i < x.numel(); ++i) {
      int64_t at = 0;
      for (int axis = 0; axis < 4; ++axis) {
        at = at * kept[axis] + i / dims.Product(axis + 1, 4) % dims[axis] % kept[axis];
      }
      sums[at] += x.data<float>()[i];
    }
    SCOPED_TRACE(phi::Print(axes));
    for (const bool keep : {false, true}) {
      OpTest("reduce_sum")
          .Input("X", x)
          .Attr("dim", axes)
          .Attr("keep_dim", keep)
          .Expect("Out", Tensor(keep ? kept : dropped, sums))
          .OnlyTheseDtypes()
          .Run();
    }
  }
}

TEST(Reduce, FoldsEverythingIntoAScalar) {
  const DenseTensor five = Iota({}, 5);
  OpTest("reduce_max").Input("X", Iota({2, 3})).Attr("dim", Ints{}).Expect("Out", five).Run();
  OpTest("reduce_max").Input("X", Iota({2, 3})).Attr("reduce_all", true).Expect("Out", five).Run();
  OpTest("reduce_max").Input("X", five).Expect("Out", five).Run();
  OpTest("mean").Input("X", Iota({1, 2, 3})).Expect("Out", Iota({}, 2.5)).Run();
}

TEST(Reduce, StaysAccurateOverLongAxes) {
  for (const DDim& dims : {DDim{300000, 2}, DDim{2, 300000}}) {
    OpTest("reduce_mean")
        .Input("X", Iota(dims, 0.1, 0))
        .Attr("dim", Ints{dims[0] == 2 ? 1 : 0})
        .Expect("Out", Iota({2}, 0.1, 0))
        .Tolerance(2e-7)
        .OnlyTheseDtypes()
        .Run();
  }
}

TEST(Reduce, SumsInTheOutputsDtype) {
  const auto expect = [](const DenseTensor& x, int dtype, int64_t sum) {
    OpTest("reduce_sum")
        .Input("X", x)
        .Attr("out_dtype", dtype)
        .Expect("Out", Tensor<int64_t>({}, {sum}))
        .OnlyTheseDtypes()
        .Run();
  };
  expect(Tensor<bool>({3}, {true, false, true}), -1, 2);
  expect(Tensor<int>({2}, {2000000000, 2000000000}), -1, 4000000000);
  expect(Tensor<float>({2}, {1.7F, 1.7F}), static_cast<int>(DataType::INT64), 2);
}

TEST(Reduce, KeepsNanAndInfinityInExtremes) {
  const DenseTensor x = Tensor<float>({3, 2}, {kNan, 1, 1, kNan, -kInfinity, -kInfinity});
  ExpectRows("reduce_max", x, Tensor<float>({3}, {kNan, kNan, -kInfinity}));
  ExpectRows("reduce_min", x, Tensor<float>({3}, {kNan, kNan, -kInfinity}));
}

TEST(Reduce, FoldsAnEmptyAxisWhereThatHasAMeaning) {
  ExpectRows("reduce_prod", Iota({2, 0}), Tensor<float>({2}, {1, 1}));
  ExpectRows("reduce_mean", Iota({2, 0}), Tensor<float>({2}, {kNan, kNan}));
  OpTest("reduce_max").Input("X", Iota({0, 2})).ExpectRefusal("no elements to compare");
}

TEST(Reduce, RefusesBadAxes) {
  OpTest("reduce_sum").Input("X", Iota({2, 2})).Attr("dim", Ints{2}).ExpectRefusal("axis");
  OpTest("reduce_sum")
      .Input("X", Iota({2, 2}))
      .Attr("dim", Ints{1, -1})
      .ExpectRefusal("axis 1 is given twice");
}

TEST(PNorm, TakesAnyOrder) {
  const DenseTensor x = Tensor<float>({2, 2}, {-1, 0, 1, 2});
  const auto expect = [&](float order, const Floats& out) {
    OpTest("p_norm").Input("X", x).Attr("porder", order).Expect("Out", Tensor({2}, out)).Run();
  };
  expect(0, {1, 2});
  expect(1, {1, 3});
  expect(2, {1, 2.236068F});
  expect(0.5F, {1, 5.828427F});
  expect(-1, {0, 0.6666667F});
  expect(kInfinity, {1, 2});
  expect(-kInfinity, {0, 1});
  OpTest("p_norm")
      .Input("X", x)
      .Attr("asvector", true)
      .Attr("keepdim", true)
      .Expect("Out", Tensor<float>({1, 1}, {2.4494898F}))
      .Run();
}

TEST(Norm, ScalesVectorsToLengthOne) {
  OpTest("norm")
      .Input("X", Tensor<float>({1, 2, 2}, {3, 0, 4, 0}))
      .Attr("axis", 1)
      .Expect("Out", Tensor<float>({1, 2, 2}, {0.6F, 0, 0.8F, 0}))
      .Expect("Norm", Tensor<float>({1, 1, 2}, {5, 1e-5F}))
      .Run();
}

TEST(Cumsum, RunsEitherWayWithOrWithoutEachElement) {
  const auto expect = [](bool exclusive, bool reverse, const Floats& out) {
    OpTest("cumsum")
        .Input("X", Iota({3, 2}, 1))
        .Attr("axis", 0)
        .Attr("exclusive", exclusive)
        .Attr("reverse", reverse)
        .Expect("Out", Tensor({3, 2}, out))
        .Run();
  };
  expect(false, false, {1, 2, 4, 6, 9, 12});
  expect(true, false, {0, 0, 1, 2, 4, 6});
  expect(false, true, {9, 12, 8, 10, 5, 6});
  expect(true, true, {8, 10, 5, 6, 0, 0});
  OpTest("cumsum")
      .Input("X", Iota({2, 2}))
      .Attr("flatten", true)
      .Expect("Out", Tensor<float>({4}, {0, 1, 3, 6}))
      .Run();
}

}  // namespace
}  // namespace skiff::testing
