// Losses other than softmax_with_cross_entropy. As in Paddle, labels and weights get no gradient.
#include "skiff/operators/grad_op_makers.h"
#include "skiff/phi/infermeta/loss.h"

namespace skiff::operators {
namespace {

class LossOpMaker : public OpProtoAndCheckerMaker {
 protected:
  void AddReduction(bool has_batch_mean) {
    using enum phi::LossReduction;
    auto reduction = AddAttr<phi::LossReduction>("reduction", "Any but none gives a 0-D result.")
                         .InEnum({{"none", kNone}, {"sum", kSum}, {"mean", kMean}})
                         .SetDefault(kMean);
    if (has_batch_mean) reduction.InEnum({{"batchmean", kBatchMean}});
  }
};

class SigmoidCrossEntropyOpMaker : public LossOpMaker {
  void Make() override {
    AddInput("X", "Logits, of any shape.");
    AddInput("Label", "Probabilities, like X.");
    AddInput("pos_weight", "Like X; ones if absent.").AsDispensable();
    AddAttr<bool>("normalize", "Divide by the number of labels that are not ignored.")
        .SetDefault(false);
    AddAttr<int>("ignore_index", "A label whose loss is 0.").SetDefault(-100);
    AddAttr<bool>("weigh_all",
                  "True for Paddle 3's files. Otherwise pos_weight multiplies only the log(1 + "
                  "exp(-|X|)) within that term.")
        .SetDefault(false);
    AddOutput("Out", "Like X.");
    AddComment("Out = (1 - Label) * X - pos_weight * log(sigmoid(X)).");
    AddPirForm(type()).Set("weigh_all", true);
  }
};

class BceLossOpMaker : public LossOpMaker {
  void Make() override {
    AddInput("X", "Probabilities, of any shape.");
    AddInput("Label", "Like X.");
    AddOutput("Out", "Like X.");
    AddComment("Out = -Label * log(X) - (1 - Label) * log(1 - X), with each log at least -100.");
    AddPirForm(type());
  }
};

class KlDivLossOpMaker : public LossOpMaker {
  void Make() override {
    AddInput("X", "Logarithms of probabilities, of any shape.");
    AddInput("Target", "Probabilities, like X.");
    AddReduction(/*has_batch_mean=*/true);
    AddAttr<bool>("log_target", "Whether Target holds logarithms too.").SetDefault(false);
    AddOutput("Loss", "Like X, or 0-D.");
    AddComment("Loss = Target * (log(Target) - X) where Target > 0, and 0 elsewhere.");
    AddPirForm(type());
  }
};

class NllLossOpMaker : public LossOpMaker {
  void Make() override {
    AddInput("X", "Logarithms of probabilities, [N, C, ...].");
    AddInput("Label", "Class indices, [N, ...].");
    AddInput("Weight", "[C]; ones if absent.").AsDispensable();
    AddAttr<int64_t>("ignore_index", "A class index whose weight is 0.").SetDefault(-100);
    AddReduction(/*has_batch_mean=*/false);
    AddOutput("Out", "Like Label, or 0-D.");
    AddOutput("Total_weight", "0-D: the sum of the labels' weights, which a mean divides by.");
    AddComment("Out = -Weight[Label] * X[Label].");
    AddPirForm(type());
  }
};

class LossGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    for (const framework::SlotDef& input : forward().inputs) AddForward(input.name);
    if (type() == "nll_loss_grad") AddForward("Total_weight");
    AddOutputGrad(forward().outputs[0].name);
    AddInputGrad("X");
  }
};

class HuberLossOpMaker : public LossOpMaker {
  void Make() override {
    AddInput("X", "Of any shape.");
    AddInput("Y", "Like X.");
    AddAttr<float>("delta", "Where the square gives way to a line.").AtLeast(0);
    AddOutput("Out", "Like X.");
    AddOutput("Residual", "Y - X.");
    AddComment(
        "Out = r * r / 2 where r = |Y - X| <= delta, and delta * (r - delta / 2) elsewhere.");
    AddPirForm(type());
  }
};

class HuberLossGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward("Residual");
    AddOutputGrad("Out");
    for (const char* input : {"X", "Y"}) {
      AddInputGrad(input);
      StandIn(input, "Residual");
    }
  }
};

class LabelSmoothOpMaker : public LossOpMaker {
  void Make() override {
    AddInput("X", "Labels as probabilities, [..., C].");
    AddInput("PriorDist", "C probabilities; equal ones if absent.").AsDispensable();
    AddAttr<float>("epsilon", "The share of PriorDist.").SetDefault(0);
    AddOutput("Out", "Like X.").MayOverwrite("X");
    AddComment("Out = (1 - epsilon) * X + epsilon * PriorDist.");
    AddPirForm(type());
  }
};

}  // namespace

REGISTER_OPERATOR(sigmoid_cross_entropy_with_logits, SigmoidCrossEntropyOpMaker);
REGISTER_OPERATOR(bce_loss, BceLossOpMaker);
REGISTER_OPERATOR(kldiv_loss, KlDivLossOpMaker);
REGISTER_OPERATOR(nll_loss, NllLossOpMaker);
REGISTER_OPERATOR(huber_loss, HuberLossOpMaker);
REGISTER_OPERATOR(label_smooth, LabelSmoothOpMaker);

REGISTER_OPERATOR(sigmoid_cross_entropy_with_logits_grad, LossGradOpMaker);
REGISTER_OPERATOR(bce_loss_grad, LossGradOpMaker);
REGISTER_OPERATOR(kldiv_loss_grad, LossGradOpMaker);
REGISTER_OPERATOR(nll_loss_grad, LossGradOpMaker);
REGISTER_OPERATOR(huber_loss_grad, HuberLossGradOpMaker);
REGISTER_OPERATOR(label_smooth_grad, SameShapeAdjointOpMaker);

}  // namespace skiff::operators
