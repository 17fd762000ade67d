#include "skiff/framework/backward/backward.h"

#include <algorithm>

#include "skiff/phi/core/device_context.h"
#include "tests/support/control_flow.h"

namespace skiff::testing {
namespace {

using framework::BackwardOptions;

DenseTensor Pair(float first, float second) { return Tensor<float>({2}, {first, second}); }

class Backward : public ::testing::Test {
 protected:
  Backward() {
    p_.Parameter("a", Pair(1, 2));
    p_.Parameter("b", Pair(3, 5));
  }

  std::string Times(const std::string& x, const std::string& y) {
    return p_.Binary("elementwise_mul", x, y);
  }

  // By parameter. They must not depend on the passes.
  FeedMap GradientsOf(const std::string& loss, const BackwardOptions& options = {}) {
    FeedMap found;
    for (const auto& [var, grad] : AppendBackward(p_.mutable_program(), loss, options)) {
      const auto run = [&, grad = grad](bool optimize) {
        framework::Scope scope;
        for (const auto& name : p_.parameters()->LocalVarNames()) {
          scope.SetTensor(name, phi::CopyTo(p_.parameters()->GetTensor(name), phi::CPUPlace()));
        }
        return framework::Executor().Run(p_.program(), &scope, {}, {grad},
                                         {.optimize = optimize})[0];
      };
      EXPECT_TRUE(TensorsMatch(run(true), found[var] = run(false)));
    }
    return found;
  }

  int64_t Count(const std::string& type) const {
    return std::ranges::count(p_.program().Block(0).AllOps(), type, &framework::OpDesc::Type);
  }

  TestProgram p_;
};

TEST_F(Backward, SumsGradientsThatMeet) {
  const auto square = Times("a", "a");
  FeedMap gradients = GradientsOf(p_.Op("sum", {{"X", {square, Times(square, "b"), "a"}}}));
  EXPECT_TRUE(TensorsMatch(gradients["a"], Pair(9, 25)));
  EXPECT_TRUE(TensorsMatch(gradients["b"], Pair(1, 4)));
  EXPECT_NE(p_.program().Block(0).FindVar("a@GRAD"), nullptr);
}

TEST_F(Backward, StopsAtStopGradientAndAtTheNoGradSet) {
  const auto stopped = Times("a", "a");
  const auto listed = Times("b", "b");
  p_.mutable_program()->MutableBlock(0)->Var(stopped)->SetStopGradient(true);
  FeedMap gradients = GradientsOf(Times(Times(stopped, listed), "a"), {.no_grad_set = {listed}});
  EXPECT_EQ(gradients.size(), 1);
  EXPECT_TRUE(TensorsMatch(gradients["a"], Pair(9, 100)));
}

TEST_F(Backward, LeavesOutWhatNoParameterNeeds) {
  p_.Unary("tanh", "a");
  EXPECT_EQ(GradientsOf(Times("a", p_.Unary("relu", "b")), {.parameters = {"a"}}).size(), 1);
  EXPECT_EQ(Count("tanh_grad") + Count("relu_grad"), 0);
  EXPECT_TRUE(p_.program().Block(0).AllOps().back().Output("Y@GRAD").empty());
}

TEST_F(Backward, ReadsEachVariableAsItWasWhenItIsWrittenAgain) {
  p_.Assign("a", "t");
  for (const char* factor : {"b", "t", "b"}) {
    p_.AppendOp({"elementwise_mul", {{"X", {"t"}}, {"Y", {factor}}}, {{"Out", {"t"}}}});
  }
  p_.AppendOp({"scale", {{"X", {"b"}}}, {{"Out", {"b"}}}, {{"scale", 7.0F}}});
  FeedMap gradients = GradientsOf("t");  // a^2 b^3
  EXPECT_TRUE(TensorsMatch(gradients["a"], Pair(54, 500)));
  EXPECT_TRUE(TensorsMatch(gradients["b"], Pair(27, 300)));
}

TEST_F(Backward, GivesZerosForAnOutputThatTheLossIgnores) {
  p_.AppendOp({"split", {{"X", {"a"}}}, {{"Out", {"left", "right"}}}, {{"num", 2}}});
  EXPECT_TRUE(TensorsMatch(GradientsOf(Times("right", "right"))["a"], Pair(0, 4)));
}

TEST_F(Backward, PassesNothingThroughIntegersOrAnEmptyMaker) {
  const auto whole = p_.Unary("cast", p_.Unary("cast", "b", {{"out_dtype", DataType::INT32}}),
                              {{"out_dtype", DataType::FLOAT32}});
  FeedMap gradients = GradientsOf(Times("a", Times(whole, p_.Unary("floor", "b"))));
  EXPECT_EQ(gradients.size(), 1);
  EXPECT_TRUE(TensorsMatch(gradients["a"], Pair(9, 25)));
}

TEST_F(Backward, NamesAnOperatorOnThePathThatHasNoMaker) {
  const auto carried = p_.Unary("assign", "a");
  Repeat(&p_, p_.Constant(Int(2)),
         [&](const std::string&) { p_.Assign(Times(carried, "a"), carried); });
  const auto loss = Times(carried, "b");
  const size_t operators = p_.program().Block(0).AllOps().size();
  EXPECT_TRUE(Refuses([&] { GradientsOf(loss); }, "operator while has no grad op maker"));
  EXPECT_EQ(p_.program().Block(0).AllOps().size(), operators);
  EXPECT_TRUE(TensorsMatch(GradientsOf(loss, {.parameters = {"b"}})["b"], Pair(1, 8)));
}

TEST_F(Backward, RefusesAnOutputThatTheGradientOperatorDoesNotRead) {
  const auto x = p_.Weight({2, 3});
  p_.AppendOp({"layer_norm", {{"X", {x}}}, {{"Y", {"y"}}, {"Mean", {"mean"}}}});
  EXPECT_TRUE(Refuses([&] { GradientsOf("mean"); },
                      "layer_norm gives no gradient through its output mean"));
}

TEST_F(Backward, RefusesALossThatIsAbsentOrNoFloat) {
  EXPECT_TRUE(Refuses([&] { GradientsOf("absent"); }, "no variable absent"));
  EXPECT_TRUE(Refuses([&] { GradientsOf(p_.Constant(Int(1))); }, "int64, which has no gradient"));
}

}  // namespace
}  // namespace skiff::testing
