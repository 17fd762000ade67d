#include "skiff/operators/common.h"
#include "skiff/operators/flops.h"
#include "skiff/phi/common/activation.h"

namespace skiff::operators {
namespace {

// The terms in each element of the result, for any operator here and for its gradient.
double Depth(const OperatorContext& ctx) {
  const std::string& type = ctx.Type();
  if (type.starts_with("fc")) return Elements(ctx.Input("Input"), ctx.Attr<int>("in_num_col_dims"));
  const phi::MetaTensor& x = ctx.Input("X");
  if (type.starts_with("mul")) return Elements(x, ctx.Attr<int>("x_num_col_dims"));
  const bool transposed = type.starts_with("matmul") && x.rank() > 1 &&
                          ctx.Attr<bool>(type.starts_with("matmul_v2") ? "trans_x" : "transpose_X");
  return static_cast<double>(x.dims()[x.rank() - (transposed ? 2 : 1)]);
}

double ForwardFlops(const OperatorContext& ctx) {
  return 2 * Elements(ctx.Output("Out")) * Depth(ctx);
}

// As much again for each of the two operands whose gradient is wanted.
double GradFlops(const OperatorContext& ctx) {
  const auto& grads = ctx.call().outputs;
  return 2 * Elements(ctx.Input("Out@GRAD")) * Depth(ctx) * (grads[0].size() + grads[1].size());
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
    CountsFlops(ForwardFlops);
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
    CountsFlops(ForwardFlops);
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
    CountsFlops(ForwardFlops);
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
    CountsFlops(ForwardFlops);
    AddPirForm("fc");
  }
};

class ProductGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    GradOpProtoMaker::Make();
    CountsFlops(GradFlops);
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
    CountsFlops(GradFlops);
  }
};

}  // namespace

REGISTER_OPERATOR(matmul, MatmulOpMaker);
REGISTER_OPERATOR(matmul_grad, ProductGradOpMaker);
REGISTER_OPERATOR(matmul_v2, MatmulOpMaker);
REGISTER_OPERATOR(matmul_v2_grad, ProductGradOpMaker);
REGISTER_OPERATOR(bmm, BmmOpMaker);
REGISTER_OPERATOR(bmm_grad, ProductGradOpMaker);
REGISTER_OPERATOR(mul, MulOpMaker);
REGISTER_OPERATOR(mul_grad, ProductGradOpMaker);
REGISTER_OPERATOR(fc, FcOpMaker);
REGISTER_OPERATOR(fc_grad, FcGradOpMaker);

}  // namespace skiff::operators
