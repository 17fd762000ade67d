// Operators that change a tensor's dims and leave its elements where they are. Each "2" version
// differs from the first only in XShape, which Paddle's backward pass reads.
#include "skiff/operators/common.h"

namespace skiff::operators {
namespace {

class ViewOpMaker : public OpProtoAndCheckerMaker {
 protected:
  void AddViewSlots(const char* kernel) {
    AddInput("X", "Any tensor.");
    AddOutput("Out", "The elements of X, and its LoD if dimension 0 is unchanged.").AsViewOf("X");
    AddOutput("XShape", "For the gradient.").AsShapeOf("X").AsDispensable().AsUnused();
    SetKernel(kernel);
  }
};

class ReshapeOpMaker : public ViewOpMaker {
  void Make() override {
    AddViewSlots("reshape");
    AddAttr<IntArray>("shape",
                      "One size may be -1, which takes what is left. A 0 copies the size of X at "
                      "that position, but stays 0 if X is empty.")
        .SetDefault({})
        .AtLeast(-1)
        .FromTensorList("ShapeTensor")
        .FromTensor("Shape")
        .AsShape();
    AddComment("Gives X another shape with as many elements.");
    if (type() == "reshape2") AddPirForm("reshape").Operands({"X", "shape"});
  }
};

class SqueezeOpMaker : public ViewOpMaker {
  void Make() override {
    AddViewSlots("squeeze");
    AddAttr<IntArray>("axes", "Those whose size is not 1 are kept. Empty means all.")
        .SetDefault({});
    AddComment("Removes dimensions of size 1.");
    if (type() == "squeeze2") AddPirForm("squeeze").Operands({"X", "axes"});
  }
};

class UnsqueezeOpMaker : public ViewOpMaker {
  void Make() override {
    AddViewSlots("unsqueeze");
    AddAttr<IntArray>("axes", "Inserted one after another, each counted in the result so far.")
        .SetDefault({})
        .FromTensor("AxesTensor")
        .FromTensorList("AxesTensorList");
    AddComment("Inserts dimensions of size 1.");
    if (type() == "unsqueeze2") AddPirForm("unsqueeze").Operands({"X", "axes"});
  }
};

class FlattenToMatrixOpMaker : public ViewOpMaker {
  void Make() override {
    AddViewSlots("flatten_to_matrix");
    AddAttr<int>("axis", "The dimensions before it make the rows.").SetDefault(1).AtLeast(0);
    AddComment("Views X as a matrix.");
  }
};

class FlattenOpMaker : public ViewOpMaker {
  void Make() override {
    AddViewSlots("flatten");
    AddAttr<int>("start_axis", "The first dimension to merge.").SetDefault(1);
    AddAttr<int>("stop_axis", "The last dimension to merge.").SetDefault(1);
    AddComment("Merges neighbouring dimensions into one. A 0-D tensor becomes [1].");
    AddPirForm("flatten");
  }
};

class ViewGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    const bool has_x_shape = forward().type.ends_with('2') || forward().kernel_name == "flatten";
    AddForward(has_x_shape ? "XShape" : "X").ReadsOnlyMeta();
    AddOutputGrad("Out");
    AddInputGrad("X").AsViewOf("Out@GRAD");
    IgnoreAttrs();
    SetKernel("reshape_grad");
  }
};

}  // namespace

REGISTER_OPERATOR(reshape, ReshapeOpMaker);
REGISTER_OPERATOR(reshape2, ReshapeOpMaker);
REGISTER_OPERATOR(squeeze, SqueezeOpMaker);
REGISTER_OPERATOR(squeeze2, SqueezeOpMaker);
REGISTER_OPERATOR(unsqueeze, UnsqueezeOpMaker);
REGISTER_OPERATOR(unsqueeze2, UnsqueezeOpMaker);
REGISTER_OPERATOR(flatten, FlattenToMatrixOpMaker);
REGISTER_OPERATOR(flatten2, FlattenToMatrixOpMaker);
REGISTER_OPERATOR(flatten_contiguous_range, FlattenOpMaker);

REGISTER_OPERATOR(reshape_grad, ViewGradOpMaker);
REGISTER_OPERATOR(reshape2_grad, ViewGradOpMaker);
REGISTER_OPERATOR(squeeze_grad, ViewGradOpMaker);
REGISTER_OPERATOR(squeeze2_grad, ViewGradOpMaker);
REGISTER_OPERATOR(unsqueeze_grad, ViewGradOpMaker);
REGISTER_OPERATOR(unsqueeze2_grad, ViewGradOpMaker);
REGISTER_OPERATOR(flatten_grad, ViewGradOpMaker);
REGISTER_OPERATOR(flatten2_grad, ViewGradOpMaker);
REGISTER_OPERATOR(flatten_contiguous_range_grad, ViewGradOpMaker);

}  // namespace skiff::operators
