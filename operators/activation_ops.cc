#include <cmath>

#include "skiff/operators/grad_op_makers.h"
#include "skiff/operators/unary_op_maker.h"
#include "skiff/phi/infermeta/unary.h"

namespace skiff::operators {
namespace {

class BReluOpMaker : public UnaryOpMaker {
  void Make() override {
    Declare("hardtanh", "Out = min(max(X, t_min), t_max).");
    AddAttr<float>("t_min", "The lowest result.").SetDefault(0);
    AddAttr<float>("t_max", "The highest result.").SetDefault(24);
  }
};

class LeakyReluOpMaker : public UnaryOpMaker {
  void Make() override {
    Declare("leaky_relu", "Out = alpha * X where X < 0, and X elsewhere.")
        .Rename("negative_slope", "alpha");
    AddAttr<float>("alpha", "The slope below 0.").SetDefault(0.02F);
  }
};

class PReluOpMaker : public UnaryOpMaker {
  void Make() override {
    using enum phi::PReluMode;
    Declare("prelu", "Out = X where X > 0, and Alpha * X elsewhere.");
    AddInput("Alpha", "The slopes, in any shape.");
    AddAttr<phi::PReluMode>("mode",
                            "One slope in all, for each channel, or for each element of X[0].")
        .InEnum({{"all", kAll}, {"channel", kChannel}, {"element", kElement}})
        .SetDefault(kAll);
    AddDataFormatAttr("data_format");
  }
};

class HardSigmoidOpMaker : public UnaryOpMaker {
  void Make() override {
    Declare("hardsigmoid", "Out = min(max(slope * X + offset, 0), 1).");
    AddAttr<float>("slope", "The slope between the bounds.").SetDefault(0.2F);
    AddAttr<float>("offset", "The result at 0.").SetDefault(0.5F);
  }
};

class GeluOpMaker : public UnaryOpMaker {
  void Make() override {
    Declare("gelu", "Out = X * (1 + erf(X / sqrt(2))) / 2.");
    AddAttr<bool>("approximate", "Use tanh(sqrt(2 / pi) * (X + 0.044715 * X^3)) for the erf.")
        .SetDefault(false);
  }
};

class EluOpMaker : public UnaryOpMaker {
  void Make() override {
    Declare("elu", "Out = X where X > 0, and alpha * (exp(X) - 1) elsewhere.");
    AddAttr<float>("alpha", "Results tend to -alpha.").SetDefault(1);
  }
};

class SeluOpMaker : public UnaryOpMaker {
  void Make() override {
    Declare("selu", "Out = scale * elu(X, alpha).");
    AddAttr<float>("scale", "The slope above 0.").SetDefault(1.050701F);
    AddAttr<float>("alpha", "Results tend to -scale * alpha.").SetDefault(1.6732632F);
  }
};

class CeluOpMaker : public UnaryOpMaker {
  void Make() override {
    Declare("celu", "Out = X where X > 0, and alpha * (exp(X / alpha) - 1) elsewhere.");
    AddAttr<float>("alpha", "Results tend to -alpha.").SetDefault(1);
  }
};

class SoftplusOpMaker : public UnaryOpMaker {
  void Make() override {
    Declare("softplus", "Out = log(1 + exp(beta * X)) / beta.");
    AddAttr<float>("beta", "The sharpness of the bend.").SetDefault(1);
    AddAttr<float>("threshold", "Out is X where beta * X exceeds it.").SetDefault(20);
  }
};

class MishOpMaker : public UnaryOpMaker {
  void Make() override {
    Declare("mish", "Out = X * tanh(softplus(X)).").Rename("lambda", "threshold");
    AddAttr<float>("threshold", "That of softplus.").SetDefault(20);
  }
};

class STanhOpMaker : public UnaryOpMaker {
  void Make() override {
    Declare("stanh", "Out = scale_b * tanh(scale_a * X).");
    AddAttr<float>("scale_a", "Scales the input.").SetDefault(0.67F);
    AddAttr<float>("scale_b", "Scales the output.").SetDefault(1.7159F);
  }
};

class HardShrinkOpMaker : public UnaryOpMaker {
  void Make() override {
    Declare("hardshrink", "Out = X where |X| > threshold, and 0 elsewhere.").Adjust([](OpDesc* op) {
      // Paddle 3 also keeps the elements that are at the threshold.
      op->SetAttr("threshold", std::nextafter(op->GetAttr("threshold").As<float>(), -1.0F));
    });
    AddAttr<float>("threshold", "The largest size that becomes 0.").SetDefault(0.5F);
  }
};

class SoftShrinkOpMaker : public UnaryOpMaker {
  void Make() override {
    Declare("softshrink", "Out = sign(X) * max(|X| - lambda, 0).").Rename("threshold", "lambda");
    AddAttr<float>("lambda", "How far elements move toward 0.").SetDefault(0.5F).AtLeast(0);
  }
};

class ThresholdedReluOpMaker : public UnaryOpMaker {
  void Make() override {
    Declare("thresholded_relu", "Out = X where X > threshold, and value elsewhere.");
    AddAttr<float>("threshold", "The largest element that is replaced.").SetDefault(1);
    AddAttr<float>("value", "What replaces it.").SetDefault(0);
  }
};

}  // namespace

REGISTER_UNARY_OPERATOR(relu, "relu", "Out = X where X > 0, and 0 elsewhere, even for NaN.");
REGISTER_UNARY_OPERATOR(
    relu6, "relu6",
    "Out = min(max(X, 0), 6). As in Paddle 2.6, an old file's `threshold` has no effect.");
REGISTER_UNARY_OPERATOR(hard_swish, "hardswish",
                        "Out = X * min(max(X + 3, 0), 6) / 6. As in Paddle 2.6, an old file's "
                        "`threshold`, `scale` and `offset` have no effect.");
REGISTER_UNARY_OPERATOR(sigmoid, "sigmoid", "Out = 1 / (1 + exp(-X)).");
REGISTER_UNARY_OPERATOR(logsigmoid, "logsigmoid", "Out = log(sigmoid(X)).");
REGISTER_UNARY_OPERATOR(silu, "silu", "Out = X * sigmoid(X).");
REGISTER_UNARY_OPERATOR(
    swish, "swish", "Out = X * sigmoid(X). As in Paddle 2.6, an old file's `beta` has no effect.");
REGISTER_UNARY_OPERATOR(tanh, "tanh", "Out = tanh(X).");
REGISTER_UNARY_OPERATOR(tanh_shrink, "tanh_shrink", "Out = X - tanh(X).");
REGISTER_UNARY_OPERATOR(softsign, "softsign", "Out = X / (1 + |X|).");
REGISTER_OPERATOR(brelu, BReluOpMaker);
REGISTER_OPERATOR(leaky_relu, LeakyReluOpMaker);
REGISTER_OPERATOR(prelu, PReluOpMaker);
REGISTER_OPERATOR(hard_sigmoid, HardSigmoidOpMaker);
REGISTER_OPERATOR(gelu, GeluOpMaker);
REGISTER_OPERATOR(elu, EluOpMaker);
REGISTER_OPERATOR(selu, SeluOpMaker);
REGISTER_OPERATOR(celu, CeluOpMaker);
REGISTER_OPERATOR(softplus, SoftplusOpMaker);
REGISTER_OPERATOR(mish, MishOpMaker);
REGISTER_OPERATOR(stanh, STanhOpMaker);
REGISTER_OPERATOR(hard_shrink, HardShrinkOpMaker);
REGISTER_OPERATOR(softshrink, SoftShrinkOpMaker);
REGISTER_OPERATOR(thresholded_relu, ThresholdedReluOpMaker);

REGISTER_OPERATOR(relu_grad, GradFromOutputOpMaker);
REGISTER_OPERATOR(relu6_grad, GradFromOutputOpMaker);
REGISTER_OPERATOR(sigmoid_grad, GradFromOutputOpMaker);
REGISTER_OPERATOR(tanh_grad, GradFromOutputOpMaker);
REGISTER_OPERATOR(hard_sigmoid_grad, GradFromOutputOpMaker);
REGISTER_OPERATOR(selu_grad, GradFromOutputOpMaker);
REGISTER_OPERATOR(hard_swish_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(logsigmoid_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(silu_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(swish_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(tanh_shrink_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(softsign_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(brelu_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(leaky_relu_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(gelu_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(elu_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(celu_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(softplus_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(mish_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(stanh_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(hard_shrink_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(softshrink_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(thresholded_relu_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(prelu_grad, GradOpProtoMaker);

}  // namespace skiff::operators
