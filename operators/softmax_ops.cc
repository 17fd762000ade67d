#include "skiff/framework/testing/precondition.h"
#include "skiff/operators/common.h"
#include "skiff/operators/flops.h"
#include "skiff/operators/grad_op_makers.h"

namespace skiff::operators {
namespace {

class SoftmaxOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of any rank.");
    AddAttr<int>("axis", "The dimension of the classes.").SetDefault(-1);
    AddOutput("Out", "Like X.").MayOverwrite("X");
    const std::string formula =
        type() == "softmax" ? "exp(s) / sum(exp(s))" : "s - log(sum(exp(s)))";
    AddComment("Out = " + formula +
               " along the axis, where s = X - max(X). As in Paddle, s is at least -64.");
    CountsFlops(FlopsForEachOfX<5>);  // Maximum, difference, exp, sum and quotient.
    AddPirForm(type());
  }
};

class SoftmaxWithCrossEntropyOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Logits", "Of rank 1 or more.");
    AddInput("Label",
             "Class indices, shaped like Loss; with soft_label, probabilities like Logits.");
    AddAttr<bool>("soft_label", "Whether Label holds probabilities.").SetDefault(false);
    AddAttr<bool>("use_softmax", "If false, Logits are probabilities already.").SetDefault(true);
    AddAttr<bool>("numeric_stable_mode", "It is always stable.").SetDefault(true).AsUnused();
    AddAttr<int>("ignore_index", "A class index whose loss is 0.").SetDefault(-100);
    AddAttr<int>("axis", "The dimension of the classes.").SetDefault(-1);
    AddOutput("Softmax", "Like Logits.");
    AddOutput("Loss", "Like Logits, with size 1 along the axis.");
    AddComment(
        "Softmax = softmax(Logits). Loss = -log(Softmax[Label]), or with soft_label "
        "-sum(Label * log(Softmax)).");
    SetKernel("cross_entropy_with_softmax");
    AddPirForm("cross_entropy_with_softmax");
  }
};

// As in Paddle, soft labels get no gradient, and each row of them is taken to add up to 1.
class SoftmaxWithCrossEntropyGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward("Label");
    AddForward("Softmax");
    AddOutputGrad("Loss");
    AddInputGrad("Logits").MayOverwrite("Softmax");
    StandIn("Logits", "Softmax");
  }
};

}  // namespace

REGISTER_OPERATOR(softmax, SoftmaxOpMaker);
REGISTER_OPERATOR(log_softmax, SoftmaxOpMaker);
REGISTER_OPERATOR(softmax_with_cross_entropy, SoftmaxWithCrossEntropyOpMaker);

REGISTER_OPERATOR(softmax_grad, GradFromOutputOpMaker);
REGISTER_OPERATOR(log_softmax_grad, GradFromOutputOpMaker);
REGISTER_OPERATOR(softmax_with_cross_entropy_grad, SoftmaxWithCrossEntropyGradOpMaker);
// As in Paddle, the gradient takes soft labels to sum to 1.
REGISTER_PRECONDITION(softmax_with_cross_entropy, Label, kDistribution);

}  // namespace skiff::operators
