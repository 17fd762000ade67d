#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

// Iota({2, 3}) times Iota({3, 2}).
DenseTensor Product(const DDim& dims = {2, 2}) { return Tensor<float>(dims, {10, 13, 28, 40}); }

TEST(Matmul, MultipliesMatricesInEitherOrientation) {
  OpTest("matmul_v2")
      .Input("X", Iota({2, 3}))
      .Input("Y", Iota({3, 2}))
      .Expect("Out", Product())
      .Run();
  OpTest("matmul_v2")
      .Input("X", Tensor<float>({3, 2}, {0, 3, 1, 4, 2, 5}))
      .Input("Y", Tensor<float>({2, 3}, {0, 2, 4, 1, 3, 5}))
      .Attr("trans_x", true)
      .Attr("trans_y", true)
      .Expect("Out", Product())
      .Run();
}

TEST(Matmul, BroadcastsBatchesOnBothSides) {
  OpTest("matmul_v2")
      .Input("X", Iota({2, 1, 1, 2}, 1))
      .Input("Y", Iota({3, 2, 1}))
      .Expect("Out", Tensor<float>({2, 3, 1, 1}, {2, 8, 14, 4, 18, 32}))
      .Run();
}

TEST(Matmul, DropsTheDimensionThatAVectorLacks) {
  OpTest("matmul_v2").Input("X", Iota({3})).Input("Y", Iota({3})).Expect("Out", Iota({}, 5)).Run();
  OpTest("matmul_v2")
      .Input("X", Iota({3}))
      .Input("Y", Iota({3, 2}))
      .Expect("Out", Iota({2}, 10, 3))
      .Run();
  OpTest("matmul_v2")
      .Input("X", Iota({2, 3}))
      .Input("Y", Iota({3}))
      .Expect("Out", Iota({2}, 5, 9))
      .Run();
}

TEST(Matmul, GivesZerosForAnEmptySum) {
  OpTest("matmul_v2")
      .Input("X", Iota({2, 0}))
      .Input("Y", Iota({0, 3}))
      .Expect("Out", Iota({2, 3}, 0, 0))
      .Run();
}

TEST(Matmul, TheOldOperatorScalesByAlpha) {
  OpTest("matmul")
      .Input("X", Iota({2, 3}))
      .Input("Y", Iota({3, 2}))
      .Attr("alpha", 0.5F)
      .Expect("Out", Tensor<float>({2, 2}, {5, 6.5, 14, 20}))
      .Run();
}

TEST(Matmul, RefusesOperandsThatDoNotFit) {
  OpTest("matmul_v2")
      .Input("X", Iota({2, 3}))
      .Input("Y", Iota({2, 3}))
      .ExpectRefusal("3 columns of X by 2 rows");
  OpTest("matmul_v2")
      .Input("X", Iota({2, 1, 1}))
      .Input("Y", Iota({3, 1, 1}))
      .ExpectRefusal("do not broadcast");
  OpTest("matmul_v2").Input("X", Iota({})).Input("Y", Iota({1})).ExpectRefusal("rank 1 or more");
  OpTest("bmm")
      .Input("X", Iota({2, 1, 1}))
      .Input("Y", Iota({1, 1, 1}))
      .ExpectRefusal("Y must have shape");
  OpTest("mul").Input("X", Iota({3})).Input("Y", Iota({3, 1})).ExpectRefusal("has no columns");
}

TEST(Bmm, MultipliesEachPair) {
  OpTest("bmm")
      .Input("X", Iota({2, 1, 2}))
      .Input("Y", Iota({2, 2, 1}))
      .Expect("Out", Tensor<float>({2, 1, 1}, {1, 13}))
      .Run();
}

TEST(Mul, FlattensBothSidesAndKeepsLoD) {
  OpTest("mul")
      .Input("X", WithLoD(Iota({2, 1, 3, 1}), {0, 1, 2}))
      .Input("Y", Iota({1, 3, 2}))
      .Attr("x_num_col_dims", 2)
      .Attr("y_num_col_dims", 2)
      .Expect("Out", WithLoD(Product({2, 1, 2}), {0, 1, 2}))
      .Run();
}

TEST(Fc, AddsItsBiasBeforeTheActivation) {
  OpTest("fc")
      .Input("Input", Iota({2, 3}))
      .Input("W", Iota({3, 2}))
      .Input("Bias", Tensor<float>({2}, {1, -20}))
      .Attr("activation_type", "relu")
      .Expect("Out", Tensor<float>({2, 2}, {11, 0, 29, 20}))
      .Run();
}

TEST(Fc, IgnoresThePaddingOfItsWeights) {
  OpTest("fc")
      .Input("Input", Iota({1, 2}, 1))
      .Input("W", Iota({6, 5}))
      .Attr("padding_weights", true)
      .Expect("Out", Iota({1, 1}, 10))
      .Run();
}

OpTest& WithOperands(OpTest&& test, const DDim& x, const DDim& y) {
  return test.Input("X", Random(x, 1)).Input("Y", Random(y, 2));
}

TEST(MatmulGrad, SumsOverBroadcastBatchesWithAnyTransposes) {
  const std::vector<std::pair<DDim, DDim>> batches = {
      {{}, {}}, {{2}, {}}, {{}, {2}}, {{2, 1}, {3}}, {{0}, {1}}};
  for (const auto& [x_batch, y_batch] : batches) {
    for (const int turned : {0, 1, 2, 3}) {
      DDim x = x_batch;
      DDim y = y_batch;
      x.Append(turned & 1 ? DDim{3, 2} : DDim{2, 3});
      y.Append(turned & 2 ? DDim{4, 3} : DDim{3, 4});
      SCOPED_TRACE(phi::Format("%s by %s", x, y));
      WithOperands(OpTest("matmul_v2"), x, y)
          .Attr("trans_x", (turned & 1) != 0)
          .Attr("trans_y", (turned & 2) != 0)
          .CheckGrad({"X", "Y"});
    }
  }
}

TEST(MatmulGrad, TakesVectors) {
  for (const char* type : {"matmul_v2", "matmul"}) {
    WithOperands(OpTest(type), {3}, {3}).CheckGrad({"X", "Y"});
    WithOperands(OpTest(type), {2, 4, 3}, {3}).CheckGrad({"X", "Y"});
    WithOperands(OpTest(type), {3}, {2, 3, 4}).CheckGrad({"X", "Y"});
  }
  WithOperands(OpTest("matmul"), {3}, {4})
      .Attr("transpose_X", true)
      .Attr("transpose_Y", true)
      .Attr("alpha", -0.5F)
      .CheckGrad({"X", "Y"});
}

TEST(MatmulGrad, AddsUpManyRowsInOddTiles) {
  WithOperands(OpTest("matmul_v2"), {3, 347, 7}, {7, 11}).CheckGrad({"X", "Y"});
  WithOperands(OpTest("matmul_v2"), {5, 7}, {7, 83}).CheckGrad({"X", "Y"});
}

TEST(MatmulGrad, ServesTheOlderProducts) {
  WithOperands(OpTest("bmm"), {2, 3, 4}, {2, 4, 5}).CheckGrad({"X", "Y"});
  WithOperands(OpTest("mul"), {2, 3, 2, 2}, {2, 2, 5})
      .Attr("x_num_col_dims", 2)
      .Attr("y_num_col_dims", 2)
      .CheckGrad({"X", "Y"});
  for (const bool padded : {false, true}) {
    OpTest("fc")
        .Input("Input", Random({3, 2, 2}, 1))
        .Input("W", Random(padded ? DDim{8, 9} : DDim{4, 5}, 2))
        .Input("Bias", Random({5}, 3))
        .Attr("activation_type", padded ? "" : "relu")
        .Attr("padding_weights", padded)
        .CheckGrad({"Input", "W", "Bias"});
  }
}

}  // namespace
}  // namespace skiff::testing
