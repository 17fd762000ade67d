// Operators that join tensors along an axis, and their inverses.
#include "skiff/operators/grad_op_makers.h"

namespace skiff::operators {
namespace {

class ConcatOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of one dtype, and one shape but for `axis`. A 0-D tensor counts as [1].")
        .AsDuplicable();
    AddAttr<int>("axis", "The dimension to join along.").SetDefault(0).FromTensor("AxisTensor");
    AddOutput("Out", "It has the LoD of the first X, or along axis 0 the sequences of all.");
    AddComment("Joins tensors along a dimension that they have.");
    AddPirForm("concat").Operands({"X", "axis"});
  }
};

class StackOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of one dtype and shape. Among tensors of shape [1], a 0-D one counts as [1].")
        .AsDuplicable();
    AddAttr<int>("axis", "The position of the new dimension in Y.").SetDefault(0);
    AddOutput("Y", "Of one more dimension than X.");
    AddComment("Joins tensors along a new dimension.");
    AddPirForm("stack");
  }
};

class SplitOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of rank 1 or more.");
    AddAttr<IntArray>("sections", "The size of each part. One may be -1, which takes what is left.")
        .SetDefault({})
        .AtLeast(-1)
        .FromTensorList("SectionsTensorList")
        .AsShape();
    AddAttr<int>("num", "If positive, the number of equal parts, and `sections` is ignored.")
        .SetDefault(0);
    AddAttr<int>("axis", "The dimension to cut.").SetDefault(0).FromTensor("AxisTensor");
    AddOutput("Out", "The parts, with the LoD of X unless `axis` is 0.").AsDuplicable();
    AddComment(
        "Cuts a tensor into parts along a dimension. With `sections` and a negative `axis`, the "
        "parts have the shapes that you would expect, but take the elements of X in row-major "
        "order, as they do in Paddle. Paddle's Python API makes a constant axis positive.");
    AddPirForm("split").Operands({"X", "sections", "axis"});
    AddPirForm("split_with_num").Operands({"X", "axis"});
  }
};

class UnstackOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of rank 1 or more.");
    AddAttr<int>("axis", "The dimension to remove.").SetDefault(0);
    AddOutput(type() == "unbind" ? "Out" : "Y", "One for each index of that dimension.")
        .AsDuplicable();
    AddComment("Takes a tensor apart along a dimension.");
    SetKernel("unstack");
    AddPirForm(type());
  }
};

class SplitGradMaker : public SingleGradOpMaker<OpDesc> {
  void Apply(GradOpPtr<OpDesc> op) const override {
    *op = {"concat",
           {{"X", OutputGrad("Out")}, {"AxisTensor", Input("AxisTensor")}},
           {{"Out", InputGrad("X")}},
           {{"axis", GetAttr("axis")}}};
  }
};

class UnbindGradMaker : public SingleGradOpMaker<OpDesc> {
  void Apply(GradOpPtr<OpDesc> op) const override {
    *op = {"stack", {{"X", OutputGrad("Out")}}, {{"Y", InputGrad("X")}}, Attrs()};
  }
};

}  // namespace

REGISTER_OPERATOR(concat, ConcatOpMaker);
REGISTER_OPERATOR(stack, StackOpMaker);
REGISTER_OPERATOR(split, SplitOpMaker, SplitGradMaker);
REGISTER_OPERATOR(unstack, UnstackOpMaker);
REGISTER_OPERATOR(unbind, UnstackOpMaker, UnbindGradMaker);

REGISTER_OPERATOR(concat_grad, LinearGradOpMaker);
REGISTER_OPERATOR(stack_grad, LinearGradOpMaker);
REGISTER_OPERATOR(unstack_grad, AdjointOpMaker);

}  // namespace skiff::operators
