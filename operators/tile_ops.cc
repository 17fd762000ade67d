// Operators that repeat a tensor's elements or put them in another order.
#include "skiff/operators/grad_op_makers.h"

namespace skiff::operators {
namespace {

class ExpandV2OpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Any tensor.");
    AddAttr<IntArray>("shape", "Aligned with X at the end. A -1 keeps the size of X.")
        .SetDefault({})
        .FromTensor("Shape")
        .FromTensorList("expand_shapes_tensor")
        .AsShape();
    AddOutput("Out", "It has the LoD of X if dimension 0 is unchanged.");
    AddComment("Broadcasts X to a shape.");
    SetKernel("expand");
    AddPirForm("expand").Operands({"X", "shape"});
  }
};

class ExpandAsOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Any tensor.");
    AddInput("Y", "The tensor whose shape Out takes.").AsDispensable().ReadsOnlyMeta();
    AddAttr<IntArray>("target_shape", "Stands in for an absent Y.").SetDefault({});
    AddOutput("Out", "It has the LoD of X if dimension 0 is unchanged.");
    AddComment("Broadcasts X to the shape of Y.");
    SetKernel("expand_as");
    AddPirForm("expand_as");
  }
};

class BroadcastTensorsOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Tensors whose shapes broadcast.").AsDuplicable();
    AddOutput("Out", "One for each X.").AsDuplicable();
    AddComment("Broadcasts tensors to their common shape.");
    AddPirForm("broadcast_tensors");
  }
};

class TileOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    const bool is_tile = type() == "tile";
    AddInput("X", "Any tensor.");
    AddAttr<IntArray>(is_tile ? "repeat_times" : "expand_times",
                      "For each dimension. The shorter of it and X gains leading 1s.")
        .SetDefault({})
        .FromTensor(is_tile ? "RepeatTimes" : "ExpandTimes")
        .FromTensorList(is_tile ? "repeat_times_tensor" : "expand_times_tensor")
        .AsShape();
    AddOutput("Out", "It has the LoD of X if dimension 0 is unchanged.");
    AddComment("Repeats the whole of X along each dimension.");
    SetKernel("tile");
    if (is_tile) AddPirForm("tile").Operands({"X", "repeat_times"});
  }
};

class MeshgridOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Vectors of one dtype. A 0-D tensor counts as [1].").AsDuplicable();
    AddOutput("Out", "One for each X, with one dimension for each X.").AsDuplicable();
    AddComment("Out[i] varies along dimension i alone, where it runs through X[i].");
    AddPirForm("meshgrid");
  }
};

class FlipOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Any tensor.");
    AddAttr<IntArray>("axis", "The dimensions to reverse.");
    AddOutput("Out", "Like X.");
    AddComment("Reverses the order of elements along some dimensions.");
    SetKernel("flip");
    if (type() == "flip") AddPirForm("flip");
  }
};

class RollOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Any tensor.");
    AddAttr<IntArray>("shifts", "For each axis, how far elements move towards its end.")
        .SetDefault({})
        .FromTensor("ShiftsTensor")
        .AsShape();
    AddAttr<IntArray>("axis", "Empty rolls all elements as one vector.").SetDefault({});
    AddOutput("Out", "Like X.");
    AddComment("Shifts elements along some dimensions; those that leave one end enter the other.");
    AddPirForm("roll").Operands({"X", "shifts"});
  }
};

class TrilTriuOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Matrices, in the last two dimensions.");
    AddAttr<int>("diagonal", "The last diagonal kept: 0 is the main one, and 1 lies above it.")
        .SetDefault(0);
    AddAttr<bool>("lower", "Whether to keep the lower triangle or the upper.").SetDefault(false);
    AddOutput("Out", "Like X.");
    AddComment("Keeps a triangle of each matrix, and sets the rest to 0.");
    AddPirForm("tril").Set("lower", true);
    AddPirForm("triu").Set("lower", false);
  }
};

// Paddle leaves out the Y of expand_as_v2, and the shape of Out@GRAD says as much.
class ExpandGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward("X").ReadsOnlyMeta();
    AddOutputGrad("Out");
    AddInputGrad("X");
    IgnoreAttrs();
    SetKernel("expand_grad");
  }
};

class FlipGradMaker : public SingleGradOpMaker<OpDesc> {
  void Apply(GradOpPtr<OpDesc> op) const override {
    *op = {ForwardOpType(), {{"X", OutputGrad("Out")}}, {{"Out", InputGrad("X")}}, Attrs()};
  }
};

}  // namespace

REGISTER_OPERATOR(expand_v2, ExpandV2OpMaker);
REGISTER_OPERATOR(expand_as_v2, ExpandAsOpMaker);
REGISTER_OPERATOR(broadcast_tensors, BroadcastTensorsOpMaker);
REGISTER_OPERATOR(tile, TileOpMaker);
REGISTER_OPERATOR(expand, TileOpMaker);
REGISTER_OPERATOR(meshgrid, MeshgridOpMaker);
REGISTER_OPERATOR(flip, FlipOpMaker, FlipGradMaker);
REGISTER_OPERATOR(reverse, FlipOpMaker, FlipGradMaker);
REGISTER_OPERATOR(roll, RollOpMaker);
REGISTER_OPERATOR(tril_triu, TrilTriuOpMaker);

REGISTER_OPERATOR(expand_v2_grad, ExpandGradOpMaker);
REGISTER_OPERATOR(expand_as_v2_grad, ExpandGradOpMaker);
REGISTER_OPERATOR(broadcast_tensors_grad, LinearGradOpMaker);
REGISTER_OPERATOR(tile_grad, LinearGradOpMaker);
REGISTER_OPERATOR(expand_grad, LinearGradOpMaker);
REGISTER_OPERATOR(roll_grad, SameShapeAdjointOpMaker);
REGISTER_OPERATOR(tril_triu_grad, SameShapeAdjointOpMaker);

}  // namespace skiff::operators
