// Operators that update a parameter from its gradient. Each state S is written to SOut, which a
// program gives the same variable, and is then updated where it lies.
#include "skiff/operators/common.h"
#include "skiff/operators/flops.h"
#include "skiff/phi/infermeta/optimizer.h"

namespace skiff::operators {
namespace {

class OptimizerOpMaker : public OpProtoAndCheckerMaker {
 protected:
  void AddParameter() {
    AddState("Param", "Of any shape.");
    AddInput("Grad", "Like Param; dense, or a SelectedRows.");
    AddInput("LearningRate", "One element.");
  }
  void AddState(const std::string& name, const char* comment) {
    AddInput(name, comment);
    AddOutput(name + "Out", "The new " + name + ".").MayOverwrite(name);
  }
  void RefuseIfSet(const char* name) {
    AddAttr<bool>(name, "Not supported.").SetDefault(false).OnlyDefault();
  }
};

class SgdOpMaker : public OptimizerOpMaker {
  void Make() override {
    AddParameter();
    AddComment("Param -= LearningRate * Grad.");
  }
};

class MomentumOpMaker : public OptimizerOpMaker {
  void Make() override {
    AddParameter();
    AddState("Velocity", "Like Param.");
    AddAttr<float>("mu", "The share of Velocity that a step keeps.");
    AddAttr<bool>("use_nesterov", "Steps by g + mu * Velocity.").SetDefault(false);
    AddAttr<phi::Regularization>("regularization_method", "Whether weights decay.")
        .InEnum({{"", phi::Regularization::kNone}, {"l2_decay", phi::Regularization::kL2Decay}})
        .SetDefault(phi::Regularization::kNone);
    AddAttr<float>("regularization_coeff", "With l2_decay, g gains this times Param.")
        .SetDefault(0);
    AddAttr<float>("rescale_grad", "g starts as this times Grad.").SetDefault(1);
    AddComment("Velocity = mu * Velocity + g, and Param -= LearningRate * Velocity.");
  }
};

class AdamOpMaker : public OptimizerOpMaker {
  void Make() override {
    AddParameter();
    AddState("Moment1", "Like Param: the running mean of Grad.");
    AddState("Moment2", "Like Param: the running mean of its square.");
    AddState("Beta1Pow", "One element: beta1 to the power of this step's number, from 1.");
    AddState("Beta2Pow", "The same for beta2.");
    AddAttr<float>("beta1", "The share of Moment1 that a step keeps.")
        .SetDefault(0.9F)
        .FromTensor("Beta1Tensor");
    AddAttr<float>("beta2", "The same for Moment2.").SetDefault(0.999F).FromTensor("Beta2Tensor");
    AddAttr<float>("epsilon", "Keeps the divisor from 0.")
        .SetDefault(1e-8F)
        .FromTensor("EpsilonTensor");
    AddAttr<bool>("lazy_mode", "Rows that a SelectedRows does not name keep their moments too.")
        .SetDefault(false);
    RefuseIfSet("use_global_beta_pow");
    RefuseIfSet("amsgrad");
    if (type() == "adam") {
      AddComment(
          "Updates the moments, and then Param -= LearningRate * Moment1 / (1 - Beta1Pow) / "
          "(sqrt(Moment2 / (1 - Beta2Pow)) + epsilon). As in Paddle, a sparse Grad uses the next "
          "step's powers.");
      return;
    }
    AddAttr<float>("lr_ratio", "Multiplies LearningRate.").SetDefault(1);
    AddAttr<float>("coeff", "Of the decay.").SetDefault(0.01F);
    AddAttr<bool>("with_decay", "Off, it is adam.").SetDefault(false);
    AddComment("Param *= 1 - LearningRate * coeff, and then as adam.");
  }
};

class SquaredL2NormOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Dense, or a SelectedRows.");
    AddOutput("Out", "[1].").OfRank(1);
    AddComment("The sum of the squares of all elements.");
    CountsFlops(FlopsForEachOfX<2>);
    AddPirForm("squared_l2_norm");
  }
};

}  // namespace

REGISTER_OPERATOR(sgd, SgdOpMaker);
REGISTER_OPERATOR(momentum, MomentumOpMaker);
REGISTER_OPERATOR(adam, AdamOpMaker);
REGISTER_OPERATOR(adamw, AdamOpMaker);
REGISTER_OPERATOR(squared_l2_norm, SquaredL2NormOpMaker);
REGISTER_OPERATOR(squared_l2_norm_grad, GradOpProtoMaker);

}  // namespace skiff::operators
