// Operators that read or write an evenly spaced window of a tensor: what Python's basic indexing
// is exported as.
#include "skiff/operators/grad_op_makers.h"
#include "skiff/operators/typed_values.h"

namespace skiff::operators {
namespace {

class BasicIndexOpMaker : public OpProtoAndCheckerMaker {
 protected:
  // `slot` is the tensor that may hold all the values; `slot` + "List" has one tensor for each.
  void AddBound(const char* name, const std::string& slot, const char* comment) {
    auto bound = AddAttr<IntArray>(name, comment).SetDefault({}).AsShape();
    if (type() != "set_value") bound.FromTensor(slot.c_str());
    bound.FromTensorList((slot + "List").c_str());
  }

  void AddAxesAndBounds() {
    AddAttr<IntArray>("axes", "The dimensions to cut; the rest are whole.");
    AddBound("starts", "StartsTensor", "For each axis, the first index; negative from the end.");
    AddBound("ends", "EndsTensor", "For each axis, the index to stop at. Both are clamped.");
  }

  void AddDecreaseAxis(const char* name) {
    AddAttr<IntArray>(name, "Axes that were cut to size 1 by an integer index, and are removed.")
        .SetDefault({});
  }

  void AddPythonBounds() {
    AddAttr<bool>("python_bounds",
                  "Set for PIR, where bounds mean what they do in Python. Otherwise a negative "
                  "step with an end of -1 runs through the first element.")
        .SetDefault(false);
  }
};

class SliceOpMaker : public BasicIndexOpMaker {
  void Make() override {
    AddInput("Input",
             "Any tensor, or an array. Out is then an array too, or else its element `start`.");
    AddAxesAndBounds();
    AddDecreaseAxis("decrease_axis");
    AddOutput("Out", "The window. It has the LoD of Input unless axis 0 is cut.");
    AddComment("Out = Input[start:end, ...].");
    AddPirForm("slice").Operands({"Input", "starts", "ends"});
    AddPirForm("slice_array").Operands({"Input", "starts", "ends"}).Set("axes", IntArray{0});
    AddPirForm("slice_array_dense")
        .Operands({"Input", "starts"})
        .Set("axes", IntArray{0})
        .Set("ends", IntArray{std::numeric_limits<int>::max()})
        .Set("decrease_axis", IntArray{0});
  }
};

class StridedSliceOpMaker : public BasicIndexOpMaker {
  void Make() override {
    AddInput("Input", "Any tensor.");
    AddAxesAndBounds();
    AddBound("strides", "StridesTensor", "For each axis, the step. It may be negative.");
    AddDecreaseAxis("decrease_axis");
    AddPythonBounds();
    AddOutput("Out", "The window. It has the LoD of Input unless axis 0 is cut.");
    AddComment("Out = Input[start:end:stride, ...].");
    AddPirForm("strided_slice")
        .Operands({"Input", "starts", "ends", "strides"})
        .Set("python_bounds", true);
  }
};

class SetValueOpMaker : public BasicIndexOpMaker {
  void Make() override {
    AddInput("Input", "Any tensor.");
    AddInput("ValueTensor", "Of the same dtype. It replaces `values`.").AsDispensable();
    AddAxesAndBounds();
    AddBound("steps", "StepsTensor", "For each axis, the step. It may be negative.");
    AddDecreaseAxis("decrease_axes");
    AddAttr<IntArray>("none_axes", "The axes of Input before which the index has a None.")
        .SetDefault({})
        .AtLeast(0);
    AddAttr<IntArray>("shape", "The shape of `values`.").SetDefault({}).AtLeast(0);
    AddAttr<std::vector<Scalar>>("values", "The elements to write, in row-major order.")
        .SetDefault({});
    AddPythonBounds();
    AddOutput("Out", "Like Input.").MayOverwrite("Input");
    AddComment("Out is Input after Input[start:end:step, ...] = value. The value is broadcast.");
    SetUpgrade(UpgradeTypedValues);
    AddPirForm("set_value")
        .Operands({"Input", "starts", "ends", "steps"})
        .Set("python_bounds", true);
    AddPirForm("set_value_with_tensor")
        .Operands({"Input", "ValueTensor", "starts", "ends", "steps"})
        .Set("python_bounds", true);
  }
};

class SetValueGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward("ValueTensor").ReadsOnlyMeta();
    AddOutputGrad("Out");
    AddInputGrad("Input").MayOverwrite("Out@GRAD");
    AddInputGrad("ValueTensor");
    StandIn("Input", "Out@GRAD");
  }
};

}  // namespace

REGISTER_OPERATOR(slice, SliceOpMaker);
REGISTER_OPERATOR(strided_slice, StridedSliceOpMaker);
REGISTER_OPERATOR(set_value, SetValueOpMaker);

REGISTER_OPERATOR(slice_grad, LinearGradOpMaker);
REGISTER_OPERATOR(strided_slice_grad, LinearGradOpMaker);
REGISTER_OPERATOR(set_value_grad, SetValueGradOpMaker);

}  // namespace skiff::operators
