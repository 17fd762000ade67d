// Operators on lists of tensors, with which loops collect their results.

#include "skiff/operators/common.h"

namespace skiff::operators {
namespace {

class WriteToArrayOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "The element.");
    AddInput("I", "One integer: its position.");
    AddOutput("Out", "The array, changed in place. It grows to reach I.");
    AddComment("Out[I] = X.");
    AddPirForm("array_write").Operands({"", "X", "I"});
  }
};

class WriteToArrayVarTypeInference : public framework::VarTypeInference {
  void operator()(framework::InferVarTypeContext* ctx) const override {
    ctx->SetOutputType("Out", phi::TensorType::kTensorArray);
  }
};

class ReadFromArrayOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "The array.");
    AddInput("I", "One integer: a position.");
    AddOutput("Out", "The element.");
    AddComment("Out = X[I].");
    AddPirForm("array_read");
  }
};

class ArrayPopOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "The array.");
    AddAttr<int>("index", "A position; negative from the end.").SetDefault(-1);
    AddOutput("Rest", "The array without that element. It may be X.");
    AddOutput("Out", "The element.");
    AddComment("Takes an element out of an array.");
    // It works in place, although its name does not say so.
    AddPirForm("array_pop").Adjust([](OpDesc* op) { op->SetOutput("Rest", op->Input("X")); });
  }
};

class ArrayPopVarTypeInference : public framework::VarTypeInference {
  void operator()(framework::InferVarTypeContext* ctx) const override {
    ctx->SyncTypeAndDataType("X", "Rest");
  }
};

class ArrayLengthOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "The array.");
    AddOutput("Out", "int64 [1].");
    AddComment("The number of elements.");
    AddPirForm("array_length");
  }
};

class ArrayToTensorOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "The array.");
    AddAttr<int>("axis", "Along which its elements are joined.").SetDefault(0);
    AddAttr<bool>("use_stack", "The axis is a new one.").SetDefault(false);
    AddOutput("Out", "The joined elements.");
    AddOutput("OutIndex", "int32: each element's size along the axis.").AsDispensable();
    AddComment("Concatenates or stacks the elements of an array.");
    AddPirForm("array_to_tensor");
  }
};

}  // namespace

REGISTER_OPERATOR(write_to_array, WriteToArrayOpMaker, WriteToArrayVarTypeInference);
REGISTER_OPERATOR(read_from_array, ReadFromArrayOpMaker);
REGISTER_OPERATOR(array_pop, ArrayPopOpMaker, ArrayPopVarTypeInference);
REGISTER_OPERATOR(lod_array_length, ArrayLengthOpMaker);
REGISTER_OPERATOR(tensor_array_to_tensor, ArrayToTensorOpMaker);

}  // namespace skiff::operators
