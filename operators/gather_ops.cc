// Operators that read the elements which another tensor picks. An index may be of any integer
// dtype; a negative one counts from the end, and one out of range is an error.
#include "skiff/operators/grad_op_makers.h"

namespace skiff::operators {
namespace {

class GatherOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    const bool is_gather = type() == "gather";
    AddInput("X", "Of rank 1 or more.");
    AddInput("Index", "Integers: [n], [n, 1], or 0-D.");
    auto axis = AddAttr<int>(is_gather ? "axis" : "dim", "The dimension to index.").SetDefault(0);
    AddOutput("Out", "Like X, but of size n in that dimension. A 0-D Index removes it.");
    AddComment("Picks slices of X along one dimension.");
    SetKernel("gather");
    if (is_gather) {
      axis.FromTensor("Axis");
      AddPirForm("gather").Operands({"X", "Index", "axis"});
    } else {
      AddPirForm("index_select").Rename("axis", "dim");
    }
  }
};

class GatherNdOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of rank k or more.");
    AddInput("Index", "Integers, [..., k].");
    AddOutput("Out",
              "The shape of Index without its last size, then that of X without its first k.");
    AddComment("Picks the slices of X whose first k coordinates are the rows of Index.");
    AddPirForm("gather_nd");
  }
};

class IndexSampleOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "[N, M].");
    AddInput("Index", "Integers, [N, K].");
    AddOutput("Out", "[N, K].").OfRank(2);
    AddComment("Out[i, j] = X[i, Index[i, j]].");
    AddPirForm("index_sample");
  }
};

class TakeAlongAxisOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Input", "Of rank 1 or more.");
    AddInput("Index", "Integers, of that rank, and no larger than Input except along `Axis`.");
    AddAttr<int>("Axis", "The dimension to index.");
    AddOutput("Result", "Of the shape of Index.");
    AddComment(
        "Result[i, j, k] = Input[i, Index[i, j, k], k], where j runs along `Axis`. As in Paddle, i "
        "and k are flat positions among all dimensions before and after it, which matters only "
        "where Index is the smaller.");
    AddPirForm("take_along_axis").Rename("axis", "Axis");
  }
};

class MaskedSelectOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Any tensor.");
    AddInput("Mask", "Bool. It and X broadcast together.");
    AddOutput("Y", "1-D.").OfRank(1);
    AddComment("The elements of X where Mask is true, in row-major order.");
    HasDataDependentShape();
    AddPirForm("masked_select");
  }
};

class WhereIndexOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Condition", "Any tensor.");
    AddOutput("Out", "int64, [n, the rank of Condition].").OfRank(2);
    AddComment("The coordinates of the n elements that are not 0, in row-major order.");
    HasDataDependentShape();
    SetKernel("nonzero");
    AddPirForm("nonzero");
  }
};

}  // namespace

REGISTER_OPERATOR(gather, GatherOpMaker);
REGISTER_OPERATOR(index_select, GatherOpMaker);
REGISTER_OPERATOR(gather_nd, GatherNdOpMaker);
REGISTER_OPERATOR(index_sample, IndexSampleOpMaker);
REGISTER_OPERATOR(take_along_axis, TakeAlongAxisOpMaker);
REGISTER_OPERATOR(masked_select, MaskedSelectOpMaker);
REGISTER_OPERATOR(where_index, WhereIndexOpMaker);

REGISTER_OPERATOR(gather_grad, LinearGradOpMaker);
REGISTER_OPERATOR(index_select_grad, LinearGradOpMaker);
REGISTER_OPERATOR(gather_nd_grad, LinearGradOpMaker);
REGISTER_OPERATOR(index_sample_grad, LinearGradOpMaker);
REGISTER_OPERATOR(take_along_axis_grad, LinearGradOpMaker);
REGISTER_OPERATOR(masked_select_grad, LinearGradOpMaker);

}  // namespace skiff::operators
