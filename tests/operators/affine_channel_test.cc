#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

OpTest& WithTwoChannels(OpTest&& test) {
  return test.Input("Scale", Tensor<float>({2}, {2, -1}))
      .Input("Bias", Tensor<float>({2}, {1, 10}));
}

TEST(AffineChannel, ScalesDimensionOneInNchw) {
  WithTwoChannels(OpTest("affine_channel"))
      .Input("X", Iota({1, 2, 2, 2}))
      .Attr("data_layout", "NCHW")
      .Expect("Out", Tensor<float>({1, 2, 2, 2}, {1, 3, 5, 7, 6, 5, 4, 3}))
      .Run();
}

TEST(AffineChannel, ScalesTheLastDimensionByDefaultAndKeepsLoD) {
  WithTwoChannels(OpTest("affine_channel"))
      .Input("X", WithLoD(Iota({2, 2, 2}), {0, 1, 2}))
      .Expect("Out", WithLoD(Tensor<float>({2, 2, 2}, {1, 9, 5, 7, 9, 5, 13, 3}), {0, 1, 2}))
      .Run();
}

TEST(AffineChannel, TakesAnEmptyBatch) {
  WithTwoChannels(OpTest("affine_channel"))
      .Input("X", Iota({0, 2}))
      .Expect("Out", Iota({0, 2}))
      .Run();
}

TEST(AffineChannel, HasGradientsInBothLayoutsAndForEachInputAlone) {
  for (const char* layout : {"NCHW", "NHWC"}) {
    for (const DDim& dims : {DDim{3, 5}, DDim{2, 5, 3, 5}, DDim{0, 5, 5}}) {
      OpTest("affine_channel")
          .Input("X", Random(dims, 1))
          .Input("Scale", Random({5}, 2))
          .Input("Bias", Random({5}, 3))
          .Attr("data_layout", layout)
          .CheckGrad({"X", "Scale", "Bias"});
    }
  }
}

TEST(AffineChannel, RefusesAGradientOfAnotherShape) {
  OpTest("affine_channel_grad")
      .Input("X", Iota({1, 2}))
      .Input("Scale", Iota({2}))
      .Input("Out@GRAD", Iota({3, 2}))
      .ExpectRefusal(R"(Out@GRAD must have shape \[1, 2\])");
}

TEST(AffineChannel, RefusesWhatItCannotCompute) {
  WithTwoChannels(OpTest("affine_channel")).Input("X", Iota({2})).ExpectRefusal("rank 2 or more");
  WithTwoChannels(OpTest("affine_channel"))
      .Input("X", Iota({1, 3}))
      .ExpectRefusal(R"(Scale must have shape \[3\])");
  WithTwoChannels(OpTest("affine_channel"))
      .Input("X", Iota({1, 2}))
      .Attr("data_layout", "CHWN")
      .ExpectRefusal("data_layout.*CHWN");
}

}  // namespace
}  // namespace skiff::testing
