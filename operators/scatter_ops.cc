// Operators that write the elements which another tensor picks. Indices are as for gathering, and
// of several writes to one place the last wins.
#include "skiff/framework/testing/precondition.h"
#include "skiff/operators/common.h"
#include "skiff/phi/infermeta/scatter.h"

namespace skiff::operators {
namespace {

class ScatterOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of rank 1 or more.");
    AddInput("Ids", "Integers: [n], [n, 1], or 0-D.");
    AddInput("Updates", "At least n rows like those of X, or for 0-D Ids a single one.");
    AddAttr<bool>("overwrite", "If false, a row that is named becomes the sum of its updates.")
        .SetDefault(true);
    AddOutput("Out", "Like X.");
    AddComment("Out is X after X[Ids[i]] = Updates[i].");
    AddPirForm("scatter");
  }
};

class ScatterNdAddOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of rank k or more.");
    AddInput("Index", "Integers, [..., k].");
    AddInput("Updates", "Of the shape that gather_nd gives for X and Index.");
    AddOutput("Out", "Like X.");
    AddComment("Adds Updates to the slices of X whose first k coordinates are the rows of Index.");
    AddPirForm("scatter_nd_add");
  }
};

class PutAlongAxisOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    using enum phi::ScatterReduce;
    AddInput("Input", "Of rank 1 or more.");
    AddInput("Index", "Integers, of that rank, and no larger than Input except along `Axis`.");
    AddInput("Value", "Of that rank, and no smaller than Index.");
    AddAttr<int>("Axis", "The dimension to index.");
    AddAttr<phi::ScatterReduce>("Reduce", "What becomes of the values that reach one element.")
        .InEnum({{"assign", kAssign},
                 {"add", kAdd},
                 {"multiply", kMultiply},
                 {"mul", kMultiply},
                 {"mean", kMean},
                 {"amax", kMax},
                 {"amin", kMin}})
        .SetDefault(kAssign);
    AddAttr<bool>("Include_self", "Whether that element is among them.").SetDefault(true);
    AddOutput("Result", "Like Input.");
    AddComment(
        "Result is Input after Input[i, Index[i, j, k], k] = Value[i, j, k], where i, j and k are "
        "as for take_along_axis.");
    AddPirForm("put_along_axis")
        .Rename("axis", "Axis")
        .Rename("reduce", "Reduce")
        .Rename("include_self", "Include_self");
  }
};

class IndexPutOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("x", "Of rank 1 or more.");
    AddInput("indices",
             "For the leading dimensions of x: integers that broadcast together, or bool masks, "
             "which stand for the coordinates of their true elements.")
        .AsDuplicable();
    AddInput("value", "Broadcast to the shape of x[indices].");
    AddAttr<bool>("accumulate", "Whether to add the value, and not assign it.").SetDefault(false);
    AddOutput("out", "Like x.");
    AddComment("out is x after x[indices] = value, as in NumPy.");
    AddPirForm("index_put");
  }
};

class ScatterGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward(forward().inputs[1].name);
    AddForward("Updates").ReadsOnlyMeta();
    AddOutputGrad("Out");
    AddInputGrad("X");
    AddInputGrad("Updates");
    StandIn("X", "Out@GRAD");
  }
};

}  // namespace

REGISTER_OPERATOR(scatter, ScatterOpMaker);
REGISTER_OPERATOR(scatter_nd_add, ScatterNdAddOpMaker);
REGISTER_OPERATOR(put_along_axis, PutAlongAxisOpMaker);
REGISTER_OPERATOR(index_put, IndexPutOpMaker);

REGISTER_OPERATOR(scatter_grad, ScatterGradOpMaker);
// As in Paddle, an update that a later one overwrites still gets a gradient.
REGISTER_PRECONDITION(scatter, Ids, kDistinctIndices);
REGISTER_OPERATOR(scatter_nd_add_grad, ScatterGradOpMaker);

}  // namespace skiff::operators
