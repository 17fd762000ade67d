// Operators that only sparse gradients need.
#include "skiff/operators/selected_rows_ops.h"

namespace skiff::operators {
namespace {

class MergeSelectedRowsOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "A SelectedRows.");
    AddOutput("Out", "A SelectedRows that names each row once, in rising order.");
    AddComment("Adds up the rows that are named more than once.");
  }
};

class GetTensorFromSelectedRowsOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "A SelectedRows.");
    AddOutput("Out", "Dense, with one row for each that X names.");
    AddComment("The rows of X, without their positions.");
    HasDataDependentShape();
  }
};

class AllReduceRowsOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "A SelectedRows. Each rank may have any number of rows.");
    AddAttr<int>("ring_id", "The group.").SetDefault(0);
    AddAttr<float>("scale", "Multiplies this rank's rows. With 0 it gives none.")
        .SetDefault(1)
        .FromTensor("ScaleTensor");
    AddOutput("Out", "A SelectedRows with the rows of all ranks, in their order.");
    AddComment("The sum over the ranks, of which only the named rows travel. It is Skiff's own.");
    Communicates(framework::Communication::kCollective);
  }
};

}  // namespace

void SparseIfAllOfXAre::operator()(framework::InferVarTypeContext* ctx) const {
  phi::TensorType type = phi::TensorType::kSelectedRows;
  for (const phi::MetaTensor* x : ctx->Inputs("X")) {
    if (x->type() != phi::TensorType::kSelectedRows) type = phi::TensorType::kDense;
  }
  ctx->SetOutputType("Out", type);
}

REGISTER_OPERATOR(merge_selected_rows, MergeSelectedRowsOpMaker, SparseIfAllOfXAre);
REGISTER_OPERATOR(all_reduce_rows, AllReduceRowsOpMaker, SparseIfAllOfXAre);
REGISTER_OPERATOR(get_tensor_from_selected_rows, GetTensorFromSelectedRowsOpMaker);

}  // namespace skiff::operators
