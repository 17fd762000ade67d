// Mathematical functions of each element.
#include <limits>

#include "skiff/operators/grad_op_makers.h"
#include "skiff/operators/unary_op_maker.h"
#include "skiff/phi/infermeta/unary.h"

namespace skiff::operators {
namespace {

class ScaleOpMaker : public UnaryOpMaker {
  void Make() override {
    Declare("scale", "Out = scale * X + bias. Both numbers are first converted to the dtype of X.")
        .Operands({"X", "scale"});
    AddAttr<Scalar>("scale", "The factor.").SetDefault(1.0F).FromTensor("ScaleTensor");
    AddAttr<Scalar>("bias", "The addend.").SetDefault(0.0F);
    AddAttr<bool>("bias_after_scale", "If false, Out = scale * (X + bias).").SetDefault(true);
  }
};

class ScaleGradMaker : public SingleGradOpMaker<OpDesc> {
  void Apply(GradOpPtr<OpDesc> op) const override {
    *op = {"scale",
           {{"X", OutputGrad("Out")}, {"ScaleTensor", Input("ScaleTensor")}},
           {{"Out", InputGrad("X")}},
           {{"scale", GetAttr("scale")}}};
  }
};

class ClipOpMaker : public UnaryOpMaker {
  void Make() override {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    Declare("clip", "Out = min(max(X, min), max).").Operands({"X", "min", "max"});
    AddAttr<Scalar>("min", "The lowest result.").SetDefault(-kInfinity).FromTensor("Min");
    AddAttr<Scalar>("max", "The highest result.").SetDefault(kInfinity).FromTensor("Max");
  }
};

class PowOpMaker : public UnaryOpMaker {
  void Make() override {
    Declare("pow", "Out = X ^ factor.").Rename("y", "factor");
    AddAttr<Scalar>("factor", "It is first converted to the dtype of X.")
        .SetDefault(1.0F)
        .FromTensor("FactorTensor");
  }
};

class RoundOpMaker : public UnaryOpMaker {
  void Make() override {
    Declare("round", "Rounds to the nearest number that has so many decimals.")
        .Set("halves_to_even", true);
    AddAttr<int>("decimals", "Negative for tens, hundreds and so on.").SetDefault(0);
    AddAttr<bool>("halves_to_even", "True for Paddle 3's files. Otherwise halves go away from 0.")
        .SetDefault(false);
  }
};

class IncrementOpMaker : public UnaryOpMaker {
  void Make() override {
    Declare("increment", "Out = X + step, where X has one element.").Rename("value", "step");
    AddAttr<Scalar>("step", "It is first converted to the dtype of X.").SetDefault(1.0F);
  }
};

// Paddle's programs hold these. AppendBackward stops at a step instead.
class StepGradOpMaker : public AdjointOpMaker {
  void Make() override {
    AdjointOpMaker::Make();
    IgnoreAttrs();
    SetKernel("step_grad");
  }
};

}  // namespace

REGISTER_OPERATOR(scale, ScaleOpMaker, ScaleGradMaker);
REGISTER_OPERATOR(clip, ClipOpMaker);
REGISTER_OPERATOR(pow, PowOpMaker);
REGISTER_OPERATOR(round, RoundOpMaker, EmptyGradOpMaker<OpDesc>);
REGISTER_OPERATOR(increment, IncrementOpMaker, IdentityGradMaker);

REGISTER_UNARY_OPERATOR(abs, "abs", "Out = |X|.");
REGISTER_UNARY_OPERATOR(sign, "sign", "-1, 0 or 1, by the sign of X.", EmptyGradOpMaker<OpDesc>);
REGISTER_UNARY_OPERATOR(ceil, "ceil", "Rounds up to a whole number.", EmptyGradOpMaker<OpDesc>);
REGISTER_UNARY_OPERATOR(floor, "floor", "Rounds down to a whole number.", EmptyGradOpMaker<OpDesc>);
REGISTER_UNARY_OPERATOR(square, "square", "Out = X * X.");
REGISTER_UNARY_OPERATOR(sqrt, "sqrt", "The square root.");
REGISTER_UNARY_OPERATOR(rsqrt, "rsqrt", "Out = 1 / sqrt(X).");
REGISTER_UNARY_OPERATOR(reciprocal, "reciprocal", "Out = 1 / X.");
REGISTER_UNARY_OPERATOR(erf, "erf", "The error function.");
REGISTER_UNARY_OPERATOR(exp, "exp", "Out = e ^ X. Integers give float32.");
REGISTER_UNARY_OPERATOR(expm1, "expm1", "Out = e ^ X - 1. Integers give float32.");
REGISTER_UNARY_OPERATOR(log, "log", "The natural logarithm. Integers give float32.");
REGISTER_UNARY_OPERATOR(log2, "log2", "The logarithm to base 2. Integers give float32.");
REGISTER_UNARY_OPERATOR(log10, "log10", "The logarithm to base 10. Integers give float32.");
REGISTER_UNARY_OPERATOR(log1p, "log1p", "Out = log(1 + X). Integers give float32.");
REGISTER_UNARY_OPERATOR(sin, "sin", "The sine of X, in radians.");
REGISTER_UNARY_OPERATOR(cos, "cos", "The cosine of X, in radians.");
REGISTER_UNARY_OPERATOR(tan, "tan", "The tangent of X, in radians.");
REGISTER_UNARY_OPERATOR(asin, "asin", "The inverse of sin.");
REGISTER_UNARY_OPERATOR(acos, "acos", "The inverse of cos.");
REGISTER_UNARY_OPERATOR(atan, "atan", "The inverse of tan.");
REGISTER_UNARY_OPERATOR(sinh, "sinh", "The hyperbolic sine.");
REGISTER_UNARY_OPERATOR(cosh, "cosh", "The hyperbolic cosine.");
REGISTER_UNARY_OPERATOR(asinh, "asinh", "The inverse of sinh.");
REGISTER_UNARY_OPERATOR(acosh, "acosh", "The inverse of cosh.");
REGISTER_UNARY_OPERATOR(atanh, "atanh", "The inverse of tanh.");

REGISTER_UNARY_OPERATOR(logical_not, "logical_not", "True where X is 0.");
REGISTER_UNARY_OPERATOR(bitwise_not, "bitwise_not", "Inverts each bit of an integer or a bool.");
REGISTER_UNARY_OPERATOR(isnan_v2, "isnan", "True where X is NaN.");
REGISTER_UNARY_OPERATOR(isinf_v2, "isinf", "True where X is infinite.");
REGISTER_UNARY_OPERATOR(isfinite_v2, "isfinite", "True where X is neither NaN nor infinite.");

REGISTER_OPERATOR(sqrt_grad, GradFromOutputOpMaker);
REGISTER_OPERATOR(rsqrt_grad, GradFromOutputOpMaker);
REGISTER_OPERATOR(reciprocal_grad, GradFromOutputOpMaker);
REGISTER_OPERATOR(exp_grad, GradFromOutputOpMaker);
REGISTER_OPERATOR(expm1_grad, GradFromOutputOpMaker);
REGISTER_OPERATOR(clip_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(pow_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(abs_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(square_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(erf_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(log_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(log2_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(log10_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(log1p_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(sin_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(cos_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(tan_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(asin_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(acos_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(atan_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(sinh_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(cosh_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(asinh_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(acosh_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(atanh_grad, GradFromInputOpMaker);
REGISTER_OPERATOR(ceil_grad, StepGradOpMaker);
REGISTER_OPERATOR(floor_grad, StepGradOpMaker);
REGISTER_OPERATOR(round_grad, StepGradOpMaker);

}  // namespace skiff::operators
