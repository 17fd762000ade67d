// Operators that keep a tensor's elements and change their dtype, order or layout. Prepare inserts
// cast, transfer_layout and pack where a kernel's key calls for them.

#include "skiff/operators/grad_op_makers.h"

namespace skiff::operators {
namespace {

class CastOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of any dtype.");
    AddAttr<DataType>("out_dtype", "The result's dtype.");
    AddAttr<bool>("round_to_nearest",
                  "Set for PIR: float16 and bfloat16 are rounded, not truncated.")
        .SetDefault(false);
    AddAttr<int>("in_dtype", "X's own dtype counts instead.").SetDefault(-1).AsUnused();
    AddOutput("Out", "Of X's shape.");
    AddComment("Converts each element. Floats are truncated towards zero to give integers.");
    AddPirForm("cast").Rename("dtype", "out_dtype").Set("round_to_nearest", true);
  }
};

class CastGradMaker : public SingleGradOpMaker<OpDesc> {
  void Apply(GradOpPtr<OpDesc> op) const override {
    *op = {"cast", {{"X", OutputGrad("Out")}}, {{"Out", InputGrad("X")}}, Attrs()};
    op->SetAttr("out_dtype", Var(Input("X").at(0)).GetDataType());
  }
};

class AssignOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "A dense tensor or a tensor array.");
    AddOutput("Out", "The same.").AsViewOf("X");
    AddComment("Out = X.");
    SetKernel("assign");
    if (type() != "assign") return;
    AddPirForm("assign");
    AddPirForm("share_data");
    AddPirForm("assign_out").Operands({"X", ""});
  }
};

class AssignVarTypeInference : public framework::VarTypeInference {
  void operator()(framework::InferVarTypeContext* ctx) const override {
    ctx->SyncTypeAndDataType("X", "Out");
  }
};

class TransposeOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of any dtype.");
    AddAttr<std::vector<int>>("axis", "For each dimension of Out, the one of X that it is.");
    AddOutput("Out", "X with its dimensions permuted.");
    AddComment("Permutes dimensions.");
    SetKernel("transpose");
    if (type() != "transpose2") return;
    AddOutput("XShape", "For the gradient.").AsShapeOf("X").AsUnused();
    AddPirForm("transpose").Rename("perm", "axis");
  }
};

class TransposeGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward(forward().type == "transpose2" ? "XShape" : "X").ReadsOnlyMeta();
    AddOutputGrad("Out");
    AddInputGrad("X");
  }
};

// The one operator whose key names the layout that it gives, not the one that it gets.
class TransferLayoutOp : public framework::OperatorWithKernel {
  phi::KernelKey GetExpectedKernelType(const framework::ExecutionContext& ctx) const override {
    return {ctx.GetPlace().backend(), ctx.Attr<phi::DataLayout>("dst_layout"),
            IndicateVarDataType(ctx, "X")};
  }

  phi::KernelKey GetKernelTypeForVar(const std::string& /*slot*/, const phi::MetaTensor& /*tensor*/,
                                     const phi::KernelKey& expected) const override {
    return {expected.backend(), phi::DataLayout::ALL_LAYOUT, expected.dtype()};
  }
};

class TransferLayoutOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "In either layout.");
    AddAttr<phi::DataLayout>("dst_layout", "Row-major or channels-last.")
        .InEnum({{"NCHW", phi::DataLayout::NCHW}, {"NHWC", phi::DataLayout::NHWC}});
    AddOutput("Out", "With the dims and elements of X.");
    AddComment("Rearranges a tensor in memory. Prepare inserts it.");
  }
};

class PackOp : public framework::OperatorWithKernel {
  void InferShape(framework::InferShapeContext* ctx) const override {
    ctx->SetOutputDim("Out", ctx->GetInputDim("X"));
  }
};

class PackOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Row-major.");
    AddOutput("Out", "In a layout of its reader's own.");
    AddComment("Runs the packing function of the kernel that reads Out. Prepare inserts it.");
  }
};

}  // namespace

REGISTER_OPERATOR(cast, CastOpMaker, CastGradMaker);
REGISTER_OPERATOR(assign, AssignOpMaker, AssignVarTypeInference, IdentityGradMaker);
// This is what Python's detach() is exported as.
REGISTER_OPERATOR(share_data, AssignOpMaker, AssignVarTypeInference, EmptyGradOpMaker<OpDesc>);
REGISTER_OPERATOR(transpose, TransposeOpMaker);
REGISTER_OPERATOR(transpose2, TransposeOpMaker);
REGISTER_OPERATOR(transfer_layout, TransferLayoutOp, TransferLayoutOpMaker);
REGISTER_OPERATOR(pack, PackOp, PackOpMaker);

REGISTER_OPERATOR(transpose_grad, TransposeGradOpMaker);
REGISTER_OPERATOR(transpose2_grad, TransposeGradOpMaker);

}  // namespace skiff::operators
