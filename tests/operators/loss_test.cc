// Expected values are Paddle's.
#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

DenseTensor Row(const Floats& values) { return Tensor<float>({std::ssize(values)}, values); }

void RunAndCheckGrad(OpTest& test, const std::vector<std::string>& inputs = {"X"}) {
  test.Run();
  test.CheckGrad(inputs);
}

TEST(SigmoidCrossEntropy, AveragesOverTheLabelsThatAreNotIgnored) {
  RunAndCheckGrad(OpTest("sigmoid_cross_entropy_with_logits")
                      .Input("X", Row({1, -2, 3}))
                      .Input("Label", Row({1, -1, 0.3F}))
                      .Attr("normalize", true)
                      .Attr("ignore_index", -1)
                      .Expect("Out", Row({0.1566308F, 0, 1.0742936F})));
}

TEST(SigmoidCrossEntropy, WeighsAsTheVersionThatWroteTheFile) {
  for (const bool paddle3 : {false, true}) {
    RunAndCheckGrad(OpTest("sigmoid_cross_entropy_with_logits")
                        .Input("X", Row({-1, 3}))
                        .Input("Label", Row({1, 0.3F}))
                        .Input("pos_weight", Row({2, 4}))
                        .Attr("weigh_all", paddle3)
                        .Expect("Out", Row({paddle3 ? 2.6265233F : 1.6265233F, 2.2943492F})));
  }
}

TEST(BceLoss, StaysFiniteAtCertainty) {
  OpTest("bce_loss")
      .Input("X", Row({0, 1, 0.5}))
      .Input("Label", Row({0, 0, 0.3F}))
      .Expect("Out", Row({0, 100, 0.6931472F}))
      .Run();
  OpTest("bce_loss")
      .Input("X", Random({2, 3}, 1, 0.1F, 0.9F))
      .Input("Label", Random({2, 3}, 2, 0, 1))
      .CheckGrad({"X"});
}

TEST(KlDivLoss, SkipsImpossibleTargetsInEachReduction) {
  for (const auto& [reduction, loss] :
       {std::pair("none", Tensor<float>({2, 2}, {0, 0, -1.8465736F, -1.3465736F})),
        {"sum", Tensor<float>({}, {-3.1931472F})},
        {"mean", Tensor<float>({}, {-0.7982868F})},
        {"batchmean", Tensor<float>({}, {-1.5965736F})}}) {
    RunAndCheckGrad(OpTest("kldiv_loss")
                        .Input("X", Iota({2, 2}, 1))
                        .Input("Target", Tensor<float>({2, 2}, {0, -1, 0.5, 0.25}))
                        .Attr("reduction", reduction)
                        .Expect("Loss", loss));
  }
  RunAndCheckGrad(OpTest("kldiv_loss")
                      .Input("X", Row({2}))
                      .Input("Target", Row({-1}))
                      .Attr("log_target", true)
                      .Expect("Loss", Tensor<float>({}, {-1.1036384F})));
}

TEST(NllLoss, DividesAMeanByTheWeightsOfTheLabels) {
  for (const auto& [reduction, loss] : {std::pair("none", Tensor<float>({1, 3}, {-9, 0, -2})),
                                        {"sum", Tensor<float>({}, {-11})},
                                        {"mean", Tensor<float>({}, {-2.75})}}) {
    RunAndCheckGrad(OpTest("nll_loss")
                        .Input("X", Iota({1, 2, 3}))
                        .Input("Label", Tensor<int64_t>({1, 3}, {1, -100, 0}))
                        .Input("Weight", Row({1, 3}))
                        .Attr("reduction", reduction)
                        .Expect("Out", loss)
                        .Expect("Total_weight", Tensor<float>({}, {4})));
  }
}

TEST(HuberLoss, IsASquareUpToDelta) {
  RunAndCheckGrad(OpTest("huber_loss")
                      .Input("X", Row({0, 3, -3}))
                      .Input("Y", Row({1, 0, 0}))
                      .Attr("delta", 2.0F)
                      .Expect("Out", Row({0.5, 4, 4}))
                      .Expect("Residual", Row({1, -3, 3})),
                  {"X", "Y"});
}

TEST(LabelSmooth, MixesInAPrior) {
  const DenseTensor x = Tensor<float>({2, 2}, {0, 1, 1, 0});
  RunAndCheckGrad(OpTest("label_smooth")
                      .Input("X", x)
                      .Attr("epsilon", 0.5F)
                      .Expect("Out", Tensor<float>({2, 2}, {0.25, 0.75, 0.75, 0.25})));
  RunAndCheckGrad(OpTest("label_smooth")
                      .Input("X", x)
                      .Input("PriorDist", Row({1, 0}))
                      .Attr("epsilon", 0.5F)
                      .Expect("Out", Tensor<float>({2, 2}, {0.5, 0.5, 1, 0})));
}

TEST(Loss, RefusesWhatItCannotCompute) {
  OpTest("bce_loss").Input("X", Row({2})).Input("Label", Row({1})).ExpectRefusal("no probability");
  OpTest("bce_loss")
      .Input("X", Row({1}))
      .Input("Label", Row({1, 0}))
      .ExpectRefusal("Label must have shape");
  OpTest("nll_loss")
      .Input("X", Iota({1, 2}))
      .Input("Label", Tensor<int>({1}, {2}))
      .ExpectRefusal("Label holds 2, but there are 2 classes");
}

}  // namespace
}  // namespace skiff::testing
