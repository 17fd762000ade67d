// Operators that draw random numbers. The numbers are not Paddle's.
#include "skiff/operators/common.h"
#include "skiff/phi/infermeta/unary.h"

namespace skiff::operators {
namespace {

class InitializerOpMaker : public OpProtoAndCheckerMaker {
 protected:
  void Declare(const char* comment) {
    AddAttr<IntArray>("shape", "Of Out.")
        .SetDefault({})
        .FromTensor("ShapeTensor")
        .FromTensorList("ShapeTensorList")
        .AsShape();
    AddAttr<DataType>("dtype", "Of Out.").SetDefault(DataType::FLOAT32);
    AddAttr<int>("seed", "Unless it is 0, every run draws the same numbers.").SetDefault(0);
    AddOutput("Out", "Each element is drawn on its own.");
    AddComment(comment);
    IsRandom();
  }
  void AddMeanAndDeviation() {
    AddAttr<float>("mean", "Of the distribution.").SetDefault(0);
    AddAttr<float>("std", "Its standard deviation.").SetDefault(1);
  }
};

class UniformOpMaker : public InitializerOpMaker {
  void Make() override {
    Declare("Numbers that are spread evenly from min up to max.");
    AddAttr<float>("min", "The lowest.").SetDefault(-1);
    AddAttr<float>("max", "They stay below it.").SetDefault(1);
    AddAttr<int>("diag_num", "Not supported.").SetDefault(0).OnlyDefault();
    SetKernel("uniform");
    AddPirForm("uniform").Operands({"shape", "min", "max"});
  }
};

class GaussianOpMaker : public InitializerOpMaker {
  void Make() override {
    Declare("Numbers of a normal distribution.");
    AddMeanAndDeviation();
    SetKernel("gaussian");
    AddPirForm("gaussian").Operands({"shape"});
  }
};

class TruncatedGaussianOpMaker : public InitializerOpMaker {
  void Make() override {
    Declare("Numbers of a normal distribution, within two standard deviations of its mean.");
    AddMeanAndDeviation();
  }
};

class DropoutOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    using enum phi::DropoutMode;
    AddInput("X", "Of any shape.");
    AddInput("Seed", "One integer. It replaces `seed`.").AsDispensable();
    AddAttr<float>("dropout_prob", "The share of elements that training drops.")
        .SetDefault(0.5F)
        .AtLeast(0)
        .AtMost(1);
    AddAttr<phi::DropoutMode>("dropout_implementation", "When the loss is made up for.")
        .InEnum({{"downgrade_in_infer", kDownscaleInInference},
                 {"downscale_in_infer", kDownscaleInInference},
                 {"upscale_in_train", kUpscaleInTraining}})
        .SetDefault(kDownscaleInInference);
    AddAttr<bool>("is_test", "Nothing is dropped. A Predictor always sets it, as Paddle's does.")
        .SetDefault(false);
    AddAttr<bool>("fix_seed", "Every run drops the same elements.").SetDefault(false);
    AddAttr<int>("seed", "With fix_seed, it decides which.").SetDefault(0);
    AddOutput("Out", "Like X.").MayOverwrite("X");
    AddOutput("Mask", "uint8: 1 where an element was kept.").DroppedIf("is_test");
    AddComment(
        "In training, sets random elements to 0, and with upscale_in_train divides the rest by "
        "1 - dropout_prob. In inference, Out = X * (1 - dropout_prob), or X with "
        "upscale_in_train.");
    IsRandom();
    AddPirForm("dropout")
        .Operands({"X", "Seed", "dropout_prob"})
        .Rename("p", "dropout_prob")
        .Rename("mode", "dropout_implementation");
  }
};

class DropoutGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward("Mask");
    AddOutputGrad("Out");
    AddInputGrad("X").MayOverwrite("Out@GRAD");
    StandIn("X", "Out@GRAD");
  }
};

class SeedOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddAttr<int>("seed", "The result, unless it is 0.").SetDefault(0);
    AddOutput("Out", "int32 [1].").OfRank(1);
    AddComment("A random seed, with which a recomputed dropout drops the same elements again.");
    IsRandom();
  }
};

}  // namespace

REGISTER_OPERATOR(uniform_random, UniformOpMaker);
REGISTER_OPERATOR(gaussian_random, GaussianOpMaker);
REGISTER_OPERATOR(truncated_gaussian_random, TruncatedGaussianOpMaker);
REGISTER_OPERATOR(dropout, DropoutOpMaker);
REGISTER_OPERATOR(dropout_grad, DropoutGradOpMaker);
REGISTER_OPERATOR(seed, SeedOpMaker);

}  // namespace skiff::operators
