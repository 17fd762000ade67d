#include <algorithm>

#include "skiff/phi/kernels/funcs/concat_and_split.h"
#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

TEST(Concat, JoinsChannelsAndPassesOverAnEmptyInput) {
  OpTest("concat")
      .Input("X", Iota({2, 1, 2}))
      .Input("X", Iota({2, 0, 2}))
      .Input("X", Iota({2, 2, 2}, 10))
      .Attr("axis", -2)
      .Expect("Out", Tensor<float>({2, 3, 2}, {0, 1, 10, 11, 12, 13, 2, 3, 14, 15, 16, 17}))
      .Run();
}

TEST(Concat, TakesItsAxisFromATensor) {
  OpTest("concat")
      .Input("X", Iota({1, 2, 1}))
      .Input("X", Iota({1, 2, 2}, 10))
      .Input("AxisTensor", Tensor<int>({1}, {2}))
      .Expect("Out", Tensor<float>({1, 2, 3}, {0, 10, 11, 1, 12, 13}))
      .Run();
}

TEST(Concat, TakesAScalarAmongSizesAsOldProgramsHaveIt) {
  OpTest("concat")
      .Input("X", Tensor<int>({}, {7}))
      .Input("X", Tensor<int>({2}, {8, 9}))
      .Expect("Out", Tensor<int>({3}, {7, 8, 9}))
      .Run();
}

TEST(Concat, JoinsSequencesAlongTheRowsAndKeepsThemOtherwise) {
  OpTest("concat")
      .Input("X", WithLoD(Iota({2, 1}), {0, 1, 2}))
      .Input("X", WithLoD(Iota({3, 1}, 2), {0, 3}))
      .Expect("Out", WithLoD(Iota({5, 1}), {0, 1, 2, 5}))
      .Run();
  OpTest("concat")
      .Input("X", WithLoD(Iota({2, 1}, 0, 2), {0, 2}))
      .Input("X", Iota({2, 1}, 1, 2))
      .Attr("axis", 1)
      .Expect("Out", WithLoD(Iota({2, 2}), {0, 2}))
      .Run();
}

TEST(Concat, RefusesTensorsThatDoNotFit) {
  OpTest("concat").Input("X", Iota({1, 2})).Input("X", Iota({1, 3})).ExpectRefusal("cannot join");
  OpTest("concat").Input("X", Iota({1, 2})).Input("X", Iota({2})).ExpectRefusal("cannot join");
  OpTest("concat")
      .Input("X", Iota({1}))
      .Input("X", Tensor<int>({1}, {1}))
      .ExpectRefusal("float32.*int32");
}

// Threads cut the whole at multiples of a block, which fall anywhere within rows and parts.
TEST(ConcatAndSplit, AgreeOnRowsOfEveryLengthWhenThreadsShareThem) {
  const phi::CPUContext dev_ctx(2);
  for (int64_t width : {1, 2, 3, 5, 16, 23, 64, 65, 150001}) {
    const int64_t rows = 150001 / width;
    DenseTensor left = Iota({rows, width});
    DenseTensor right = Iota({rows, 3}, -1, -1);
    DenseTensor want(DataType::FLOAT32, {rows, width + 3});
    float* next = want.data<float>();
    for (int64_t row = 0; row < rows; ++row) {
      next = std::copy_n(left.data<float>() + row * width, width, next);
      next = std::copy_n(right.data<float>() + row * 3, 3, next);
    }
    phi::MetaTensor* const parts[] = {&left, &right};
    DenseTensor whole(DataType::FLOAT32, want.dims());
    phi::funcs::Concat(dev_ctx, phi::TensorList(parts), 1, &whole);
    EXPECT_TRUE(TensorsMatch(whole, want, 0)) << width;

    left = Iota(left.dims(), 0, 0);
    right = Iota(right.dims(), 0, 0);
    phi::funcs::Split(dev_ctx, want, 1, phi::MutableTensorList(parts));
    EXPECT_TRUE(TensorsMatch(left, Iota(left.dims()), 0)) << width;
    EXPECT_TRUE(TensorsMatch(right, Iota(right.dims(), -1, -1), 0)) << width;
  }
}

TEST(Stack, AddsADimension) {
  OpTest("stack")
      .Input("X", Iota({3}, 0, 2))
      .Input("X", Iota({3}, 1, 2))
      .Attr("axis", -1)
      .Expect("Y", Iota({3, 2}))
      .Run();
  OpTest("stack").Input("X", Iota({})).Input("X", Iota({}, 1)).Expect("Y", Iota({2})).Run();
  OpTest("stack").Input("X", Iota({2})).Input("X", Iota({3})).ExpectRefusal("cannot join");
}

TEST(Split, CutsEqualParts) {
  OpTest("split")
      .Input("X", Iota({2, 2, 2}))
      .Attr("num", 2)
      .Attr("axis", 1)
      .Expect("Out", Tensor<float>({2, 1, 2}, {0, 1, 4, 5}))
      .Expect("Out", Tensor<float>({2, 1, 2}, {2, 3, 6, 7}))
      .Run();
}

TEST(Split, GivesTheRestToMinusOne) {
  OpTest("split")
      .Input("X", Iota({5}))
      .Input("SectionsTensorList", Tensor<int>({1}, {2}))
      .Input("SectionsTensorList", Tensor<int>({1}, {0}))
      .Input("SectionsTensorList", Tensor<int>({1}, {-1}))
      .Expect("Out", Iota({2}))
      .Expect("Out", Iota({0}))
      .Expect("Out", Iota({3}, 2))
      .Run();
}

TEST(Split, DealsElementsInOrderForSectionsOfANegativeAxisAsPaddleDoes) {
  OpTest("split")
      .Input("X", Iota({1, 2, 4}))
      .Attr("sections", Ints{1, 3})
      .Attr("axis", -1)
      .Expect("Out", Iota({1, 2, 1}))
      .Expect("Out", Iota({1, 2, 3}, 2))
      .Run();
}

TEST(Split, RefusesPartsThatDoNotMakeTheWhole) {
  const auto refuses = [](OpTest& test, const char* pattern) {
    test.Input("X", Iota({5})).Expect("Out", Iota({})).Expect("Out", Iota({}));
    test.ExpectRefusal(pattern);
  };
  refuses(OpTest("split").Attr("num", 2), "equal parts");
  refuses(OpTest("split").Attr("num", 5), "cannot fill 2 outputs");
  refuses(OpTest("split").Attr("sections", Ints{2, 2}), "do not add up");
  refuses(OpTest("split").Attr("sections", Ints{6, -1}), "do not add up");
}

TEST(Unstack, RemovesADimension) {
  for (const auto& [type, slot] : {std::pair("unstack", "Y"), std::pair("unbind", "Out")}) {
    OpTest(type)
        .Input("X", Iota({3, 2}))
        .Attr("axis", 1)
        .Expect(slot, Iota({3}, 0, 2))
        .Expect(slot, Iota({3}, 1, 2))
        .Run();
  }
  OpTest("unstack").Input("X", Iota({3})).Expect("Y", Iota({})).ExpectRefusal("cannot fill");
}

}  // namespace
}  // namespace skiff::testing
