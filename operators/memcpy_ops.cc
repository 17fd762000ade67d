// Copies between places. docs/architecture.md walks through `memcpy`, which has every hook.

#include "skiff/operators/common.h"
#include "skiff/phi/kernels/memcpy_kernel.h"

namespace skiff::operators {
namespace {

using framework::ExecutionContext;
using phi::TensorType;

template <phi::Place (*kDestination)(int, phi::Place)>
phi::Place Destination(const ExecutionContext& ctx) {
  return kDestination(ctx.Attr<int>("dst_place_type"), ctx.GetPlace());
}

class MemcpyOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "A dense tensor or a SelectedRows, on any place.").MayBeUnset();
    AddOutput("Out", "The same, in memory of its own. Unset if X is.");
    if (type() == "memcpy") {
      AddAttr<int>(
          "dst_place_type",
          "0 CPU, 1 GPU, 2 pinned, 3 XPU, 4 or 5 custom. A device that the user has chosen "
          "stands in for every device.");
      AddComment("Copies a tensor to a place.");
      CopiesTo(Destination<phi::MemcpyDestination>);
    } else if (type() == "memcpy_h2d") {
      AddAttr<int>("dst_place_type", "0 to 3, and ignored.");
      AddComment("Copies a tensor to the executor's place. Prepare inserts it.");
      CopiesTo(Destination<phi::MemcpyH2DDestination>);
    } else {
      AddAttr<int>("dst_place_type", "0 CPU, 1 pinned.");
      AddComment("Copies a tensor to the host. Prepare inserts it.");
      CopiesTo(Destination<phi::MemcpyD2HDestination>);
    }
    AddPirForm(type());
  }
};

class MemcpyVarTypeInference : public framework::VarTypeInference {
  void operator()(framework::InferVarTypeContext* ctx) const override {
    ctx->SyncTypeAndDataType("X", "Out");
  }
};

class MemcpyOp : public framework::OperatorWithKernel {
  void InferShape(framework::InferShapeContext* ctx) const override {
    const TensorType type = ctx->GetInputsVarType("X")[0];
    PADDLE_ENFORCE(type == TensorType::kDense || type == TensorType::kSelectedRows,
                   errors::InvalidArgument("%s cannot copy a %s", ctx->Type(), type));
    // The dims of an unset X are left over. If they were empty, no kernel would run to unset Out.
    const bool unset = ctx->Input("X").dtype() == DataType::UNDEFINED;
    ctx->SetOutputDim("Out", unset ? phi::DDim() : ctx->GetInputDim("X"));
    if (type == TensorType::kDense) ctx->ShareLoD("X", "Out");
  }

  // The executor's place drives the copy, whichever way it goes.
  phi::KernelKey GetExpectedKernelType(const ExecutionContext& ctx) const override {
    return {ctx.GetPlace().backend(), ctx.Input("X").layout(), IndicateVarDataType(ctx, "X")};
  }

  // X counts as being wherever it is wanted, or Prepare would copy it there before the copy.
  phi::KernelKey GetKernelTypeForVar(const std::string& /*slot*/, const phi::MetaTensor& tensor,
                                     const phi::KernelKey& expected) const override {
    return {phi::Backend::ALL_BACKEND, tensor.layout(), expected.dtype()};
  }
};

}  // namespace

REGISTER_OPERATOR(memcpy, MemcpyOp, MemcpyOpMaker, MemcpyVarTypeInference,
                  EmptyGradOpMaker<OpDesc>);
REGISTER_OPERATOR(memcpy_h2d, MemcpyOp, MemcpyOpMaker, MemcpyVarTypeInference,
                  EmptyGradOpMaker<OpDesc>);
REGISTER_OPERATOR(memcpy_d2h, MemcpyOp, MemcpyOpMaker, MemcpyVarTypeInference,
                  EmptyGradOpMaker<OpDesc>);

}  // namespace skiff::operators
