#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

TEST(Lrn, DividesByTheEnergyOfNeighbouringChannels) {
  OpTest("lrn")
      .Input("X", Tensor<float>({1, 3, 1, 2}, {1, 0, 2, 0, 3, 1}))
      .Attr("n", 3)
      .Attr("k", 1.0F)
      .Attr("alpha", 1.0F)
      .Attr("beta", 1.0F)
      .Expect("Out", Tensor<float>({1, 3, 1, 2}, {1.0F / 6, 0, 2.0F / 15, 0, 3.0F / 14, 0.5}))
      .Expect("MidOut", Tensor<float>({1, 3, 1, 2}, {6, 1, 15, 2, 14, 2}))
      .Run();
}

TEST(Lrn, RefusesAnEvenWindow) {
  OpTest("lrn").Input("X", Iota({1, 3, 1, 1})).Attr("n", 2).ExpectRefusal("must be odd");
}

}  // namespace
}  // namespace skiff::testing
