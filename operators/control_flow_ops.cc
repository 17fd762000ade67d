// Operators that say where data enters and leaves a program, and which of its blocks run.

#include "skiff/operators/common.h"
#include "skiff/phi/core/dense_tensor.h"

namespace skiff::operators {
namespace {

using framework::BlockContext;
using framework::BlockRef;

class FeedFetchOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    const bool feed = type() == "feed";
    AddInput("X", feed ? "The list of inputs." : "The output.");
    AddAttr<int>("col", "The position in the list.");
    AddOutput("Out", feed ? "The input." : "The list of outputs.");
    AddComment(feed ? "Names an input of the model." : "Names an output of the model.");
  }
};

bool Holds(const BlockContext& ctx, const char* slot) {
  const phi::MetaTensorList inputs = ctx.Inputs(slot);
  PADDLE_ENFORCE(inputs.size() == 1 && inputs[0]->type() == phi::TensorType::kDense &&
                     inputs[0]->dtype() == DataType::BOOL && inputs[0]->numel() == 1,
                 errors::InvalidArgument("%s must be one bool, not %s", slot, *inputs[0]));
  return *static_cast<const phi::DenseTensor*>(inputs[0])->data<bool>();
}

class WhileOp : public framework::ControlFlowOperator {
  void Run(BlockContext* ctx) const override {
    while (Holds(*ctx, "Condition")) ctx->RunBlock();
  }
};

class WhileOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Condition", "One bool, which the block overwrites.");
    AddInput("X", "What the block reads.").AsDuplicable().AsUnused();
    AddAttr<BlockRef>("sub_block", "The loop's body.");
    AddOutput("Out", "What the block writes.").AsDuplicable().AsUnused();
    AddOutput("StepScopes", "For the gradient.").AsUnused();
    AddComment("Runs a block for as long as Condition holds.");
  }
};

class ConditionalBlockOp : public framework::ControlFlowOperator {
  void Run(BlockContext* ctx) const override {
    bool run = true;
    if (ctx->Attr("is_scalar_condition").Get<bool>()) {
      run = Holds(*ctx, "Cond");
    } else {
      for (const phi::MetaTensor* input : ctx->Inputs("Input")) run = run && input->numel() != 0;
    }
    if (run) ctx->RunBlock();
  }
};

class ConditionalBlockOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Cond", "One bool.").AsDuplicable();
    AddInput("Input", "What the block reads.")
        .AsDuplicable()
        .AsDispensable()
        .MayBeUnset()
        .ReadsOnlyMeta();
    AddAttr<BlockRef>("sub_block", "The branch.");
    AddAttr<bool>("is_scalar_condition", "If false, the block runs unless an Input is empty.")
        .SetDefault(false);
    AddOutput("Out", "What the block writes.").AsDuplicable().AsUnused();
    AddOutput("Scope", "For the gradient.").AsUnused();
    AddComment("Runs a block if Cond holds.");
  }
};

class SelectInputOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "The results of the branches. Only the chosen one need have been written.")
        .AsDuplicable()
        .MayBeUnset();
    AddAttr<int>("index", "Which of X.").FromTensor("Mask").AtLeast(0);
    AddOutput("Out", "X[Mask].");
    AddComment("Takes the result of the branch that ran.");
  }
};

class SelectInputVarTypeInference : public framework::VarTypeInference {
  void operator()(framework::InferVarTypeContext* ctx) const override {
    ctx->SetOutputType("Out", ctx->GetInputType("X"));
  }
};

}  // namespace

REGISTER_OPERATOR(feed, framework::OperatorBase, FeedFetchOpMaker);
REGISTER_OPERATOR(fetch, framework::OperatorBase, FeedFetchOpMaker);
REGISTER_OPERATOR(while, WhileOp, WhileOpMaker);
REGISTER_OPERATOR(conditional_block, ConditionalBlockOp, ConditionalBlockOpMaker);
REGISTER_OPERATOR(select_input, SelectInputOpMaker, SelectInputVarTypeInference);

}  // namespace skiff::operators
