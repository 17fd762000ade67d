#include <cmath>

#include "tests/support/programs.h"

namespace skiff::testing {
namespace {

DenseTensor Numbers(const Floats& values) { return Tensor<float>({std::ssize(values)}, values); }

OpTest& WithParameter(OpTest&& test) {
  return test.Input("Param", Numbers({1, 2}))
      .Input("Grad", Numbers({4, -2}))
      .Input("LearningRate", Numbers({0.5}));
}

// As at the first step, when Adam moves each element by the learning rate.
OpTest& WithFreshMoments(OpTest& test) {
  return test.Input("Moment1", Numbers({0, 0}))
      .Input("Moment2", Numbers({0, 0}))
      .Input("Beta1Pow", Numbers({0.5}))
      .Input("Beta2Pow", Numbers({0.75}))
      .Attr("beta1", 0.5F)
      .Attr("beta2", 0.75F)
      .Expect("Moment1Out", Numbers({2, -1}))
      .Expect("Moment2Out", Numbers({4, 1}))
      .Expect("Beta1PowOut", Numbers({0.25}))
      .Expect("Beta2PowOut", Numbers({0.5625}));
}

TEST(Sgd, StepsAgainstTheGradient) {
  WithParameter(OpTest("sgd")).Expect("ParamOut", Numbers({-1, 3})).Run();
}

TEST(Sgd, RefusesAGradientOfAnotherShape) {
  OpTest("sgd")
      .Input("Param", Numbers({1, 2}))
      .Input("Grad", Numbers({4}))
      .Input("LearningRate", Numbers({0.5}))
      .ExpectRefusal("Grad");
}

TEST(Momentum, DecaysAndLooksAhead) {
  for (const bool nesterov : {false, true}) {
    WithParameter(OpTest("momentum"))
        .Input("Velocity", Numbers({2, 4}))
        .Attr("mu", 0.5F)
        .Attr("use_nesterov", nesterov)
        .Attr("regularization_method", "l2_decay")
        .Attr("regularization_coeff", 2.0F)
        .Expect("VelocityOut", Numbers({7, 4}))
        .Expect("ParamOut", nesterov ? Numbers({-3.75, 0}) : Numbers({-2.5, 0}))
        .Run();
  }
}

TEST(Adam, CorrectsItsMoments) {
  WithFreshMoments(WithParameter(OpTest("adam"))).Expect("ParamOut", Numbers({0.5, 2.5})).Run();
}

TEST(AdamW, DecaysApartFromTheGradient) {
  WithFreshMoments(WithParameter(OpTest("adamw")))
      .Attr("with_decay", true)
      .Attr("coeff", 0.5F)
      .Expect("ParamOut", Numbers({0.25, 2}))
      .Run();
}

TEST(SquaredL2Norm, SumsSquares) {
  OpTest("squared_l2_norm").Input("X", Iota({11})).Expect("Out", Numbers({385})).Run();
  OpTest("squared_l2_norm").Input("X", Random({3, 7}, 1)).CheckGrad();
}

TEST(Embedding, AddsTheGradientsOfRepeatedIds) {
  for (const bool sparse : {false, true}) {
    for (const char* type : {"lookup_table", "lookup_table_v2"}) {
      OpTest(type)
          .Input("Ids", Tensor<int64_t>({4, 1}, {3, 0, 3, 1}))
          .Input("W", Random({5, 3}, 1))
          .Attr("is_sparse", sparse)
          .Attr("padding_idx", sparse ? -1 : 1)
          .CheckGrad();
    }
  }
}

// A table of 4 x 2 ones, and a sparse gradient with the rows {2: 1 + 5, 2 + 6; 0: 3, 4}.
class SparseGradient : public ::testing::Test {
 protected:
  void SetUp() override {
    State("table", {4, 2}, 1);
    State("rate", {1}, 1);
    grad_ = p_.Op("lookup_table_v2_grad",
                  {{"Ids", {p_.Constant(Tensor<int64_t>({3}, {2, 0, 2}))}},
                   {"W", {"table"}},
                   {"Out@GRAD", {p_.Constant(Iota({3, 2}, 1))}}},
                  {{"is_sparse", true}});
  }

  std::string State(const std::string& name, const DDim& dims, double value) {
    return p_.Parameter(name, Iota(dims, value, 0));
  }

  DenseTensor Fetch(const std::string& name) {
    for (const auto& op : p_.program().Block(0).AllOps()) NoteTested(op.Type());
    return framework::Executor().Run(p_.program(), p_.parameters(), {}, {name})[0];
  }

  DenseTensor AfterAdam(const char* type, const AttributeMap& attrs) {
    framework::OpDesc op(type,
                         {{"Param", {"table"}}, {"Grad", {grad_}}, {"LearningRate", {"rate"}}},
                         {{"ParamOut", {"table"}}}, attrs);
    // With these, a gradient of 0 moves an element by 1.
    for (const auto& [slot, dims, value] : {std::tuple("Moment1", DDim{4, 2}, 2.0),
                                            {"Moment2", {4, 2}, 2.0},
                                            {"Beta1Pow", {1}, 0.0},
                                            {"Beta2Pow", {1}, 0.0}}) {
      op.SetInput(slot, {State(slot, dims, value)});
      op.SetOutput(slot + std::string("Out"), {slot});
    }
    op.SetAttr("beta1", 0.5F);
    op.SetAttr("beta2", 0.5F);
    p_.AppendOp(op);
    return Fetch("table");
  }

  static float Stepped(float from, float g) {
    return from - (1 + g / 2) / std::sqrt(1 + g * g / 2);
  }
  static DenseTensor Table(const Floats& values) { return Tensor<float>({4, 2}, values); }

  TestProgram p_;
  std::string grad_;
};

TEST_F(SparseGradient, IsMergedScaledAndMeasured) {
  const auto merged = p_.Unary("merge_selected_rows", grad_);
  EXPECT_TRUE(TensorsMatch(Fetch(p_.Unary("get_tensor_from_selected_rows", merged)),
                           Tensor<float>({2, 2}, {3, 4, 6, 8})));
  EXPECT_TRUE(TensorsMatch(Fetch(p_.Unary("squared_l2_norm", grad_)), Numbers({125})));
  EXPECT_TRUE(TensorsMatch(Fetch(p_.Binary("elementwise_mul", grad_, p_.Constant(Numbers({2})))),
                           Table({6, 8, 0, 0, 12, 16, 0, 0})));
  EXPECT_TRUE(Refuses([&] { Fetch(p_.Binary("elementwise_mul", grad_, "table")); }, "one number"));
}

TEST_F(SparseGradient, StaysSparseInASumUnlessATermIsDense) {
  const auto twice = p_.Op("sum", {{"X", {grad_, grad_}}});
  EXPECT_EQ(p_.Var(twice).GetType(), framework::VarType::SELECTED_ROWS);
  EXPECT_TRUE(TensorsMatch(Fetch(twice), Table({6, 8, 0, 0, 12, 16, 0, 0})));
  EXPECT_TRUE(TensorsMatch(Fetch(p_.Op("sum", {{"X", {"table", grad_}}})),
                           Table({4, 5, 1, 1, 7, 9, 1, 1})));
}

TEST_F(SparseGradient, UpdatesItsRowsWithSgd) {
  p_.AppendOp({"sgd",
               {{"Param", {"table"}}, {"Grad", {grad_}}, {"LearningRate", {"rate"}}},
               {{"ParamOut", {"table"}}}});
  EXPECT_TRUE(TensorsMatch(Fetch("table"), Table({-2, -3, 1, 1, -5, -7, 1, 1})));
}

TEST_F(SparseGradient, CountsAsZeroInOtherRowsWithAdam) {
  EXPECT_TRUE(TensorsMatch(AfterAdam("adam", {}), Table({Stepped(1, 3), Stepped(1, 4), 0, 0,
                                                         Stepped(1, 6), Stepped(1, 8), 0, 0})));
}

TEST_F(SparseGradient, LetsOtherRowsOnlyDecayWithLazyAdamW) {
  EXPECT_TRUE(
      TensorsMatch(AfterAdam("adamw", {{"lazy_mode", true}, {"with_decay", true}, {"coeff", 0.5F}}),
                   Table({Stepped(0.5, 3), Stepped(0.5, 4), 0.5, 0.5, Stepped(0.5, 6),
                          Stepped(0.5, 8), 0.5, 0.5})));
}

}  // namespace
}  // namespace skiff::testing
