#include "skiff/operators/common.h"

namespace skiff::operators {
namespace {

class LookupTableOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    const bool newest = type() == "lookup_table_v2";
    AddInput("Ids", newest ? "Integers, of any shape [...]." : "Integers, [..., 1].");
    AddInput("W", "The table, [rows, width].");
    AddAttr<int64_t>("padding_idx", "An id that gives zeros; -1 for none.").SetDefault(-1);
    AddAttr<bool>("is_sparse", "The gradient of W is a SelectedRows.").SetDefault(false);
    AddOutput("Out", "[..., width], with the LoD of Ids.");
    AddComment("Out[i] = W[Ids[i]].");
    if (newest) {
      SetKernel("embedding");
      AddPirForm("embedding").Rename("sparse", "is_sparse");
    }
  }
};

class LookupTableGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward("Ids");
    AddForward("W").ReadsOnlyMeta();
    AddOutputGrad("Out");
    AddInputGrad("W");
    SetKernel("embedding_grad");
  }
};

class LookupTableGradVarTypeInference : public framework::VarTypeInference {
  void operator()(framework::InferVarTypeContext* ctx) const override {
    if (ctx->Attr<bool>("is_sparse")) ctx->SetOutputType("W@GRAD", phi::TensorType::kSelectedRows);
  }
};

}  // namespace

REGISTER_OPERATOR(lookup_table, LookupTableOpMaker);
REGISTER_OPERATOR(lookup_table_grad, LookupTableGradOpMaker, LookupTableGradVarTypeInference);
REGISTER_OPERATOR(lookup_table_v2, LookupTableOpMaker);
REGISTER_OPERATOR(lookup_table_v2_grad, LookupTableGradOpMaker, LookupTableGradVarTypeInference);

}  // namespace skiff::operators
