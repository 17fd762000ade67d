// Embeddings, and the operators on the LoD sequences that come out of them.
#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

// The sequences ((0, 1)), () and ((2, 3), (4, 5)).
DenseTensor ThreeSequences() { return WithLoD(Iota({3, 2}), {0, 1, 1, 3}); }

DenseTensor WithTwoLevels(DenseTensor tensor, const Longs& outer, const Longs& inner) {
  tensor.set_lod({outer, inner});
  return tensor;
}

TEST(LookupTable, DropsTheLastDimensionOfIdsAndKeepsTheirLoD) {
  OpTest("lookup_table")
      .Input("Ids", WithLoD(Tensor<int64_t>({3, 1}, {2, 0, 2}), {0, 1, 3}))
      .Input("W", Iota({3, 2}))
      .Expect("Out", WithLoD(Tensor<float>({3, 2}, {4, 5, 0, 1, 4, 5}), {0, 1, 3}))
      .Run();
}

TEST(LookupTable, GivesZerosForThePaddingId) {
  OpTest("lookup_table_v2")
      .Input("Ids", Tensor<int>({2, 1}, {1, 2}))
      .Input("W", Iota({3, 2}))
      .Attr("padding_idx", 1)
      .Expect("Out", Tensor<float>({2, 1, 2}, {0, 0, 4, 5}))
      .Run();
}

TEST(LookupTable, RefusesIdsOutsideTheTable) {
  for (int64_t id : {-1, 3}) {
    OpTest("lookup_table_v2")
        .Input("Ids", Tensor<int64_t>({1}, {id}))
        .Input("W", Iota({3, 2}))
        .ExpectRefusal("but the table has 3 rows");
  }
  OpTest("lookup_table")
      .Input("Ids", Tensor<int64_t>({2}, {0, 1}))
      .Input("W", Iota({3, 2}))
      .ExpectRefusal("last size of Ids must be 1");
}

TEST(SequenceConcat, JoinsSequencesOfTheSameIndex) {
  OpTest("sequence_concat")
      .Input("X", ThreeSequences())
      .Input("X", WithLoD(Iota({2, 2}, 10), {0, 1, 2, 2}))
      .Expect("Out",
              WithLoD(Tensor<float>({5, 2}, {0, 1, 10, 11, 12, 13, 2, 3, 4, 5}), {0, 2, 3, 5}))
      .Run();
}

TEST(SequenceConcat, TakesAnInputWithNoRows) {
  OpTest("sequence_concat")
      .Input("X", WithLoD(Iota({0, 2}), {0, 0, 0, 0}))
      .Input("X", ThreeSequences())
      .Expect("Out", ThreeSequences())
      .Run();
}

TEST(SequenceConcat, RefusesUnequalCounts) {
  OpTest("sequence_concat")
      .Input("X", ThreeSequences())
      .Input("X", WithLoD(Iota({2, 2}), {0, 2}))
      .ExpectRefusal("one X has 3 sequences, and another 1");
}

OpTest& WithWindowOfThree(OpTest&& test) {
  return test.Input("X", WithLoD(Iota({3, 1}, 1), {0, 1, 3}))
      .Input("Filter", Tensor<float>({3, 1}, {100, 10, 1}))
      .Attr("contextLength", 3)
      .Attr("contextStart", -1);
}

TEST(SequenceConv, NeverLooksIntoAnotherSequence) {
  WithWindowOfThree(OpTest("sequence_conv"))
      .Expect("Out", WithLoD(Tensor<float>({3, 1}, {10, 23, 230}), {0, 1, 3}))
      .Run();
}

TEST(SequenceConv, PadsWithTrainedRows) {
  WithWindowOfThree(OpTest("sequence_conv"))
      .Input("PaddingData", Tensor<float>({2, 1}, {8, 9}))
      .Attr("paddingTrainable", true)
      .Expect("Out", Tensor<float>({3, 1}, {819, 823, 239}))
      .Run();
  WithWindowOfThree(OpTest("sequence_conv"))
      .Attr("paddingTrainable", true)
      .ExpectRefusal("needs PaddingData");
}

TEST(SequenceExpand, RepeatsSequencesOrRows) {
  const DenseTensor y = WithLoD(Iota({3}), {0, 2, 2, 3});
  OpTest("sequence_expand")
      .Input("X", ThreeSequences())
      .Input("Y", y)
      .Expect("Out", WithLoD(Tensor<float>({4, 2}, {0, 1, 0, 1, 2, 3, 4, 5}), {0, 1, 2, 4}))
      .Run();
  OpTest("sequence_expand")
      .Input("X", Iota({3, 1}))
      .Input("Y", y)
      .Expect("Out", Tensor<float>({3, 1}, {0, 0, 2}))
      .Run();
  OpTest("sequence_expand")
      .Input("X", Iota({2, 1}))
      .Input("Y", y)
      .ExpectRefusal("X has 2 sequences, but Y has 3");
}

TEST(SequenceExpand, CountsByTheChosenLevel) {
  OpTest("sequence_expand")
      .Input("X", Iota({2, 1}))
      .Input("Y", WithTwoLevels(Iota({5}), {0, 1, 3}, {0, 2, 4, 5}))
      .Attr("ref_level", 0)
      .Expect("Out", Tensor<float>({3, 1}, {0, 1, 1}))
      .Run();
}

TEST(SequenceMask, IsAsWideAsTheLongestOrAsAsked) {
  OpTest("sequence_mask")
      .Input("X", Tensor<int64_t>({3}, {1, 0, 2}))
      .Attr("out_dtype", DataType::FLOAT32)
      .Expect("Y", Tensor<float>({3, 2}, {1, 0, 0, 0, 1, 1}))
      .Run();
  OpTest("sequence_mask")
      .Input("X", Tensor<int>({2}, {9, 1}))
      .Input("MaxLenTensor", Tensor<int>({1}, {3}))
      .Attr("out_dtype", DataType::BOOL)
      .Expect("Y", Tensor<bool>({2, 3}, {true, true, true, true, false, false}))
      .Run();
}

TEST(SequencePad, AppendsAValueOrARow) {
  OpTest("sequence_pad")
      .Input("X", ThreeSequences())
      .Input("PadValue", Tensor<float>({1}, {9}))
      .Expect("Out", Tensor<float>({3, 2, 2}, {0, 1, 9, 9, 9, 9, 9, 9, 2, 3, 4, 5}))
      .Expect("Length", Tensor<int64_t>({3}, {1, 0, 2}))
      .Run();
  OpTest("sequence_pad")
      .Input("X", WithLoD(Iota({1, 2}), {0, 1}))
      .Input("PadValue", Tensor<float>({2}, {8, 9}))
      .Attr("padded_length", 3)
      .Expect("Out", Tensor<float>({1, 3, 2}, {0, 1, 8, 9, 8, 9}))
      .Run();
}

TEST(SequencePad, RefusesToCut) {
  OpTest("sequence_pad")
      .Input("X", ThreeSequences())
      .Input("PadValue", Iota({1}))
      .Attr("padded_length", 1)
      .ExpectRefusal("padded_length is 1, but a sequence has 2 rows");
}

TEST(SequenceUnpad, MakesALoDFromLengths) {
  OpTest("sequence_unpad")
      .Input("X", Iota({3, 2}))
      .Input("Length", Tensor<int64_t>({3}, {1, 0, 2}))
      .Expect("Out", WithLoD(Tensor<float>({3, 1}, {0, 4, 5}), {0, 1, 1, 3}))
      .Run();
  OpTest("sequence_unpad")
      .Input("X", Iota({1, 2}))
      .Input("Length", Tensor<int64_t>({1}, {3}))
      .ExpectRefusal("the length 3, but the input has 2 steps");
}

TEST(SequencePool, ReducesInEachWayAndFillsEmptySequences) {
  const auto expect = [](const char* type, float left, float right) {
    OpTest("sequence_pool")
        .Input("X", WithLoD(Tensor<float>({4, 2}, {1, 8, 7, 2, 4, 0, 4, 2}), {0, 0, 4}))
        .Attr("pooltype", type)
        .Attr("pad_value", -1.0F)
        .Expect("Out", Tensor<float>({2, 2}, {-1, -1, left, right}))
        .Run();
  };
  expect("AVERAGE", 4, 3);
  expect("SUM", 16, 12);
  expect("SQRT", 8, 6);
  expect("MAX", 7, 8);
  expect("FIRST", 1, 8);
  expect("LAST", 4, 2);
}

TEST(SequencePool, KeepsTheOuterLevel) {
  OpTest("sequence_pool")
      .Input("X", WithTwoLevels(Iota({5, 1}), {0, 1, 3}, {0, 2, 4, 5}))
      .Attr("pooltype", "SUM")
      .Expect("Out", WithLoD(Tensor<float>({3, 1}, {1, 5, 4}), {0, 1, 3}))
      .Run();
}

TEST(SequencePool, RefusesAnInputWithoutLoD) {
  OpTest("sequence_pool").Input("X", Iota({3, 2})).ExpectRefusal("X needs a LoD");
}

TEST(SequenceReverse, ReversesEachSequenceAlone) {
  OpTest("sequence_reverse")
      .Input("X", ThreeSequences())
      .Expect("Y", WithLoD(Tensor<float>({3, 2}, {0, 1, 4, 5, 2, 3}), {0, 1, 1, 3}))
      .Run();
}

TEST(SequenceSoftmax, SumsToOneInEachSequence) {
  OpTest("sequence_softmax")
      .Input("X", WithLoD(Tensor<float>({3, 1}, {500, 0, 1.0986123F}), {0, 1, 1, 3}))
      .Expect("Out", WithLoD(Tensor<float>({3, 1}, {1, 0.25, 0.75}), {0, 1, 1, 3}))
      .Run();
  OpTest("sequence_softmax").Input("X", ThreeSequences()).ExpectRefusal("one number in each row");
}

}  // namespace
}  // namespace skiff::testing
