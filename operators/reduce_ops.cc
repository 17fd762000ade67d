// Operators that fold axes, or run along one.
#include "skiff/operators/family.h"
#include "skiff/operators/flops.h"
#include "skiff/operators/grad_op_makers.h"
#include "skiff/phi/infermeta/reduce.h"

namespace skiff::operators {
namespace {

class ReduceOpMaker : public OpProtoAndCheckerMaker {
 protected:
  // PIR gives the axes in an attribute or in a second operand, by operator and by version.
  framework::PirForm& Declare(const char* pir_name, const char* comment) {
    AddInput("X", "Of any shape.");
    AddAttr<IntArray>("dim", "The axes to fold. None means all.")
        .SetDefault({0})
        .FromTensor("AxisTensor")
        .FromTensorList("AxisTensorList");
    AddAttr<bool>("keep_dim", "Leave those axes in, with size 1.").SetDefault(false);
    AddAttr<bool>("reduce_all", "Fold all axes, whatever dim says.").SetDefault(false);
    AddOutput("Out", "Of the shape of X, without those axes.");
    AddComment(comment);
    CountsFlops(FlopsForEachOfX<1>);
    return AddPirForm(pir_name)
        .Operands({"X", "dim"})
        .Rename("axis", "dim")
        .Rename("keepdim", "keep_dim");
  }
};

class ReduceSumOpMaker : public ReduceOpMaker {
  void Make() override {
    Declare("sum", "The sum along some axes.").Rename("dtype", "out_dtype");
    AddAttr<DataType>("out_dtype",
                      "X is first converted to it. If it is unset, bool and int32 become int64.")
        .SetDefault(DataType::UNDEFINED);
  }
};

class ReduceSumOp : public framework::OperatorWithKernel {
  phi::KernelKey GetExpectedKernelType(const framework::ExecutionContext& ctx) const override {
    phi::KernelKey key = OperatorWithKernel::GetExpectedKernelType(ctx);
    key.set_dtype(phi::SumDataType(key.dtype(), ctx.Attr<DataType>("out_dtype")));
    return key;
  }
};

// reduce_amax and reduce_amin differ from these only in their gradients: elements that tie share
// it, where here each gets all of it.
class ReduceMaxOpMaker : public ReduceOpMaker {
  void Make() override {
    Declare(type() == "reduce_max" ? "max" : "amax",
            "The largest element along some axes, or NaN if one is.");
    SetKernel("reduce_max");
  }
};

class ReduceMinOpMaker : public ReduceOpMaker {
  void Make() override {
    Declare(type() == "reduce_min" ? "min" : "amin",
            "The smallest element along some axes, or NaN if one is.");
    SetKernel("reduce_min");
  }
};

class MeanOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of any shape.");
    AddOutput("Out", "0-D.");
    AddComment("The mean of all elements.");
    CountsFlops(FlopsForEachOfX<1>);
    AddPirForm("mean_all");
  }
};

class PNormOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of any shape.");
    AddAttr<float>("porder",
                   "p. 0 counts the elements that are not 0; inf and -inf give the largest and the "
                   "smallest |X|.")
        .SetDefault(2);
    AddAttr<int>("axis", "The axis to fold.").SetDefault(-1);
    AddAttr<bool>("keepdim", "Leave it in, with size 1.").SetDefault(false);
    AddAttr<bool>("asvector", "Fold all axes.").SetDefault(false);
    AddAttr<float>("epsilon", "For the gradient.").SetDefault(1e-12F).AsUnused();
    AddOutput("Out", "Of the shape of X, without that axis.");
    AddComment("Out = sum(|X| ^ p) ^ (1 / p).");
    AddPirForm("p_norm");
  }
};

class NormOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of any shape.");
    AddAttr<int>("axis", "The axis along which vectors lie.");
    AddAttr<float>("epsilon", "Added under the root.").SetDefault(1e-10F);
    AddOutput("Out", "Like X.").MayOverwrite("X");
    AddOutput("Norm", "sqrt(sum(X * X) + epsilon), with size 1 along the axis.").AsDispensable();
    AddComment("Out = X / Norm: scales vectors to length 1.");
    AddPirForm("norm");
  }
};

class CumsumOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of any shape.");
    AddAttr<int>("axis", "The axis to run along.").SetDefault(-1);
    AddAttr<bool>("flatten", "Take X as one row, and give one.").SetDefault(false);
    AddAttr<bool>("exclusive", "Leave each element out of its own sum.").SetDefault(false);
    AddAttr<bool>("reverse", "Start from the end.").SetDefault(false);
    AddOutput("Out", "Like X.").MayOverwrite("X");
    AddComment("The running sum along an axis.");
    AddPirForm("cumsum").Operands({"X", "axis"});
  }
};

class NonlinearReduceGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward("X");
    AddForward("Out");
    AddOutputGrad("Out");
    AddInputGrad("X");
    SetKernel(type());
  }
};

class NormGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward("X");
    AddForward("Norm");
    AddOutputGrad("Out");
    AddInputGrad("X").MayOverwrite("Out@GRAD");
  }
};

}  // namespace

#define REGISTER_REDUCE_OPERATOR(...) REGISTER_IN_FAMILY(ReduceOpMaker, __VA_ARGS__)

REGISTER_REDUCE_OPERATOR(reduce_mean, "mean", "The mean along some axes. Integers round toward 0.");
REGISTER_REDUCE_OPERATOR(reduce_prod, "prod", "The product along some axes.");
REGISTER_REDUCE_OPERATOR(reduce_any, "any", "Whether any element along some axes is not 0.");
REGISTER_REDUCE_OPERATOR(reduce_all, "all", "Whether no element along some axes is 0.");
REGISTER_REDUCE_OPERATOR(frobenius_norm, "frobenius_norm", "sqrt(sum(X * X)) along some axes.");
REGISTER_OPERATOR(reduce_sum, ReduceSumOp, ReduceSumOpMaker);
REGISTER_OPERATOR(reduce_max, ReduceMaxOpMaker);
REGISTER_OPERATOR(reduce_amax, ReduceMaxOpMaker);
REGISTER_OPERATOR(reduce_min, ReduceMinOpMaker);
REGISTER_OPERATOR(reduce_amin, ReduceMinOpMaker);
REGISTER_OPERATOR(mean, MeanOpMaker);
REGISTER_OPERATOR(p_norm, PNormOpMaker);
REGISTER_OPERATOR(norm, NormOpMaker);
REGISTER_OPERATOR(cumsum, CumsumOpMaker);

REGISTER_OPERATOR(reduce_sum_grad, LinearGradOpMaker);
REGISTER_OPERATOR(reduce_mean_grad, LinearGradOpMaker);
REGISTER_OPERATOR(mean_grad, LinearGradOpMaker);
REGISTER_OPERATOR(cumsum_grad, LinearGradOpMaker);
REGISTER_OPERATOR(reduce_prod_grad, NonlinearReduceGradOpMaker);
REGISTER_OPERATOR(reduce_max_grad, NonlinearReduceGradOpMaker);
REGISTER_OPERATOR(reduce_min_grad, NonlinearReduceGradOpMaker);
REGISTER_OPERATOR(reduce_amax_grad, NonlinearReduceGradOpMaker);
REGISTER_OPERATOR(reduce_amin_grad, NonlinearReduceGradOpMaker);
REGISTER_OPERATOR(frobenius_norm_grad, NonlinearReduceGradOpMaker);
REGISTER_OPERATOR(p_norm_grad, NonlinearReduceGradOpMaker);
REGISTER_OPERATOR(norm_grad, NormGradOpMaker);

}  // namespace skiff::operators
