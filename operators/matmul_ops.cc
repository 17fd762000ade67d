#include "skiff/operators/common.h"
#include "skiff/operators/flops.h"
#include "skiff/phi/common/activation.h"

namespace skiff::operators {
namespace {

double MatmulFlops(const OperatorContext& ctx) {
  const phi::DDim& x = ctx.Input("X").dims();
  const bool transposed = ctx.Attr<bool>(ctx.Type() == "matmul" ? "transpose_X" : "trans_x");
  return ProductFlops(ctx.Output("Out"), transposed && x.size() > 1 ? x[x.size() - 2] : x.back());
}

class MatmulOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    const bool legacy = type() == "matmul";
    AddInput("X", "[..., M, K], or a vector [K].");
    AddInput("Y", "[..., K, N], or a vector [K].");
    AddAttr<bool>(legacy ? "transpose_X" : "trans_x", "X is [..., K, M].").SetDefault(false);
    AddAttr<bool>(legacy ? "transpose_Y" : "trans_y", "Y is [..., N, K].").SetDefault(false);
    AddOutput("Out", "[..., M, N], without the dimension that a vector lacks.");
    AddComment("The matrix product. Leading dimensions broadcast.");
    CountsFlops(MatmulFlops);
    if (legacy) {
      AddAttr<float>("alpha", "Multiplies the product.").SetDefault(1.0F);
      AddAttr<int>("head_number", "Splits the operands into heads.").SetDefault(1).OnlyDefault();
      SetKernel("scaled_matmul");
    } else {
      SetKernel("matmul");
      AddPirForm("matmul").Rename("transpose_x", "trans_x").Rename("transpose_y", "trans_y");
    }
  }
};

class BmmOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "[B, M, K].");
    AddInput("Y", "[B, K, N].");
    AddOutput("Out", "[B, M, N].");
    AddComment("The product of each pair of matrices.");
    CountsFlops([](const OperatorContext& ctx) {
      return ProductFlops(ctx.Output("Out"), ctx.Input("X").dims().back());
    });
    AddPirForm("bmm");
  }
};

class MulOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Read as a matrix.");
    AddInput("Y", "Read as a matrix.");
    AddAttr<int>("x_num_col_dims", "How many of X's dimensions count rows.")
        .SetDefault(1)
        .AtLeast(1);
    AddAttr<int>("y_num_col_dims", "How many of Y's dimensions count rows.")
        .SetDefault(1)
        .AtLeast(1);
    AddOutput("Out", "X's row dimensions, then Y's column dimensions.");
    AddComment("The product of two tensors that are flattened into matrices.");
    CountsFlops([](const OperatorContext& ctx) {
      return 2 * Elements(ctx.Output("Out")) *
             Elements(ctx.Input("X"), ctx.Attr<int>("x_num_col_dims"));
    });
    AddPirForm("matmul_with_flatten");
  }
};

class FcOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Input", "Read as a matrix [M, K].");
    AddInput("W", "[K, N].");
    AddInput("Bias", "N elements.").AsDispensable();
    AddAttr<int>("in_num_col_dims", "How many dimensions count rows.").SetDefault(1).AtLeast(1);
    AddAttr<phi::Activation::Kind>("activation_type", "Applied last.")
        .InEnum({{"", phi::Activation::Kind::kIdentity}, {"relu", phi::Activation::Kind::kRelu}})
        .SetDefault(phi::Activation::Kind::kIdentity);
    AddAttr<bool>("padding_weights", "W has four more rows and columns, which do not count.")
        .SetDefault(false);
    AddOutput("Out", "Input's row dimensions, then N.");
    AddComment("A fully connected layer.");
    CountsFlops([](const OperatorContext& ctx) {
      return 2 * Elements(ctx.Output("Out")) *
             Elements(ctx.Input("Input"), ctx.Attr<int>("in_num_col_dims"));
    });
    AddPirForm("fc");
  }
};

class FcGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward("Input");
    AddForward("W");
    AddForward("Bias").ReadsOnlyMeta();
    AddForward("Out");
    AddOutputGrad("Out");
    AddInputGrad("Input");
    AddInputGrad("W");
    AddInputGrad("Bias");
  }
};

}  // namespace

REGISTER_OPERATOR(matmul, MatmulOpMaker);
REGISTER_OPERATOR(matmul_grad, GradOpProtoMaker);
REGISTER_OPERATOR(matmul_v2, MatmulOpMaker);
REGISTER_OPERATOR(matmul_v2_grad, GradOpProtoMaker);
REGISTER_OPERATOR(bmm, BmmOpMaker);
REGISTER_OPERATOR(bmm_grad, GradOpProtoMaker);
REGISTER_OPERATOR(mul, MulOpMaker);
REGISTER_OPERATOR(mul_grad, GradOpProtoMaker);
REGISTER_OPERATOR(fc, FcOpMaker);
REGISTER_OPERATOR(fc_grad, FcGradOpMaker);

}  // namespace skiff::operators
