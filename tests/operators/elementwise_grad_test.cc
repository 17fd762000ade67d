// The gradients of operators that work position by position. Values at kinks are Paddle's.
#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

DenseTensor Row(const Floats& values) { return Tensor<float>({std::ssize(values)}, values); }

// `saved` is the slot that the gradient operator reads.
OpTest& ExpectSlopes(OpTest&& test, const char* saved, const Floats& at, const Floats& slopes) {
  return test.Input(saved, Row(at))
      .Input("Out@GRAD", Row(Floats(at.size(), 1)))
      .Expect("X@GRAD", Row(slopes));
}

TEST(UnaryGrad, MatchesDifferencesOnBothSidesOfEveryBend) {
  for (const char* type : {"relu",
                           "relu6",
                           "hard_swish",
                           "sigmoid",
                           "logsigmoid",
                           "silu",
                           "swish",
                           "tanh",
                           "tanh_shrink",
                           "softsign",
                           "brelu",
                           "leaky_relu",
                           "hard_sigmoid",
                           "gelu",
                           "elu",
                           "selu",
                           "celu",
                           "softplus",
                           "mish",
                           "stanh",
                           "hard_shrink",
                           "softshrink",
                           "thresholded_relu",
                           "abs",
                           "square",
                           "erf",
                           "exp",
                           "expm1",
                           "sin",
                           "cos",
                           "atan",
                           "sinh",
                           "cosh",
                           "asinh",
                           "assign"}) {
    OpTest(type).Input("X", Random({1, 3, 11}, 1, -7, 7)).CheckGrad();
  }
}

TEST(UnaryGrad, MatchesDifferencesWithinANarrowDomain) {
  for (const char* type : {"sqrt", "rsqrt", "reciprocal", "log", "log2", "log10", "log1p", "tan",
                           "asin", "acos", "atanh"}) {
    OpTest(type).Input("X", Random({1, 2, 3}, 1, 0.1F, 0.9F)).CheckGrad();
  }
  OpTest("acosh").Input("X", Random({5}, 1, 1.5F, 3)).CheckGrad();
}

TEST(UnaryGrad, FollowsAttributesAndTheTensorsThatOverrideThem) {
  const DenseTensor x = Random({2, 3, 4}, 1, -3, 3);
  OpTest("gelu").Input("X", x).Attr("approximate", true).CheckGrad();
  OpTest("softplus").Input("X", x).Attr("beta", 2.0F).Attr("threshold", 3.0F).CheckGrad();
  OpTest("mish").Input("X", x).Attr("threshold", 1.0F).CheckGrad();
  OpTest("elu").Input("X", x).Attr("alpha", -2.0F).CheckGrad();
  OpTest("celu").Input("X", x).Attr("alpha", 2.0F).CheckGrad();
  OpTest("clip").Input("X", x).Attr("min", -1.0F).Input("Max", Row({2})).CheckGrad();
  OpTest("pow").Input("X", x).Attr("factor", 2.0F).CheckGrad();
  OpTest("pow").Input("X", x).Input("FactorTensor", Row({3})).CheckGrad();
  OpTest("scale").Input("X", x).Attr("scale", 2.0F).Attr("bias", 1.0F).CheckGrad();
  OpTest("scale").Input("X", x).Input("ScaleTensor", Row({3})).CheckGrad();
  OpTest("increment").Input("X", Random({}, 1)).CheckGrad();
}

TEST(UnaryGrad, TakesPaddlesSideOfAKink) {
  ExpectSlopes(OpTest("relu_grad"), "Out", {0, 1}, {0, 1}).Run();
  ExpectSlopes(OpTest("relu6_grad"), "Out", {0, 1, 6}, {0, 1, 0}).Run();
  ExpectSlopes(OpTest("hard_swish_grad"), "X", {-3, 0, 3}, {0, 0.5, 1}).Run();
  ExpectSlopes(OpTest("hard_sigmoid_grad"), "Out", {0, 0.5, 1}, {0, 0.2F, 0}).Run();
  ExpectSlopes(OpTest("leaky_relu_grad"), "X", {0}, {1}).Run();
  ExpectSlopes(OpTest("elu_grad"), "X", {0}, {2}).Attr("alpha", 2.0F).Run();
  ExpectSlopes(OpTest("abs_grad"), "X", {0}, {0}).Run();
  ExpectSlopes(OpTest("clip_grad"), "X", {0, 1, 2}, {0, 1, 0}).Attr("min", 0).Attr("max", 2).Run();
}

TEST(UnaryGrad, StaysFiniteFarFromZero) {
  for (const char* type : {"silu_grad", "gelu_grad", "mish_grad", "softplus_grad"}) {
    ExpectSlopes(OpTest(type), "X", {-1e4, -200, 200, 1e4}, {0, 0, 1, 1}).Run();
  }
}

TEST(UnaryGrad, IsZeroThroughAStep) {
  for (const char* type : {"ceil_grad", "floor_grad", "round_grad"}) {
    OpTest(type).Input("Out@GRAD", Row({1, 2})).Expect("X@GRAD", Row({0, 0})).Run();
  }
}

TEST(PReluGrad, SumsTheSlopesOfEachMode) {
  for (const auto& [mode, dims] :
       {std::pair("all", DDim{1}), {"channel", DDim{3}}, {"element", DDim{1, 3, 2, 2}}}) {
    OpTest("prelu")
        .Input("X", Random({2, 3, 2, 2}, 1))
        .Input("Alpha", Random(dims, 2))
        .Attr("mode", mode)
        .CheckGrad({"X", "Alpha"});
  }
}

void CheckBinary(const char* type, const DDim& x, const DDim& y, int axis = -1) {
  SCOPED_TRACE(phi::Format("%s with %s at %d", x, y, axis));
  OpTest(type)
      .Input("X", Random(x, 1, 0.5F, 2))
      .Input("Y", Random(y, 2, 0.5F, 2))
      .Attr("axis", axis)
      .CheckGrad({"X", "Y"});
}

TEST(BinaryGrad, SumsWhereEitherOperandWasStretched) {
  for (const char* type :
       {"elementwise_add", "elementwise_sub", "elementwise_mul", "elementwise_div"}) {
    CheckBinary(type, {2, 3, 4}, {2, 3, 4});
    CheckBinary(type, {2, 3, 2, 5}, {3}, 1);
    CheckBinary(type, {2, 3, 1, 1}, {2, 3, 2, 5});
    CheckBinary(type, {2, 1, 4}, {3, 1});
    CheckBinary(type, {3, 2, 2}, {1, 3, 2, 2});
    CheckBinary(type, {2, 3}, {3, 1}, 1);
    CheckBinary(type, {}, {2, 3});
    CheckBinary(type, {0, 3}, {3});
  }
  for (const char* type :
       {"elementwise_max", "elementwise_min", "elementwise_pow", "elementwise_mod"}) {
    CheckBinary(type, {2, 1, 4}, {3, 1});
  }
}

TEST(BinaryGrad, KeepsItsDigitsOverTheManyTermsOfABias) {
  const DenseTensor terms = Iota({7, 3, 100, 50}, 0.1, 0);
  OpTest("elementwise_add_grad")
      .Input("X", terms)
      .Input("Y", Iota({3}))
      .Input("Out@GRAD", terms)
      .Attr("axis", 1)
      .Expect("Y@GRAD", Iota({3}, 3500, 0))
      .Tolerance(5e-7)
      .Run();
}

TEST(BinaryGrad, GivesATieToYUnlessTheFileIsPaddle3s) {
  for (const char* type : {"elementwise_max_grad", "elementwise_min_grad"}) {
    for (const bool paddle3 : {false, true}) {
      OpTest(type)
          .Input("X", Row({1}))
          .Input("Y", Row({1}))
          .Input("Out@GRAD", Row({2}))
          .Attr("keep_nan", paddle3)
          .Expect("X@GRAD", Row({paddle3 ? 1.0F : 0.0F}))
          .Expect("Y@GRAD", Row({paddle3 ? 1.0F : 2.0F}))
          .Run();
    }
  }
}

TEST(WhereGrad, GoesToTheOperandThatWasChosen) {
  OpTest("where")
      .Input("Condition", Tensor<bool>({3}, {true, false, true}))
      .Input("X", Random({2, 3}, 1))
      .Input("Y", Random({2, 1, 1}, 2))
      .CheckGrad({"X", "Y"});
}

TEST(SumGrad, GoesToEveryTerm) {
  OpTest("sum").Input("X", Random({2, 3}, 1)).Input("X", Random({2, 3}, 2)).CheckGrad({"X"});
}

TEST(CastGrad, HasTheDtypeOfX) {
  OpTest("cast").Input("X", Random({3}, 1)).Attr("out_dtype", DataType::FLOAT64).CheckGrad();
}

}  // namespace
}  // namespace skiff::testing
