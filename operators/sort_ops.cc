// Sorting, and finding where the extremes are.
#include "skiff/operators/common.h"

namespace skiff::operators {
namespace {

class ArgExtremeOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    const bool largest = type() == "arg_max";
    AddInput("X", "Of any shape.");
    AddAttr<int64_t>("axis", "The axis to search along.");
    AddAttr<bool>("keepdims", "Leave it in, with size 1.").SetDefault(false);
    AddAttr<bool>("flatten", "Search all of X, in row-major order.").SetDefault(false);
    AddAttr<DataType>("dtype", "int32 or int64.").SetDefault(DataType::INT64);
    AddOutput("Out", "Of the shape of X, without that axis.");
    AddComment(phi::Format("The index of the first %s element. NaN is passed over.",
                           largest ? "largest" : "smallest"));
    AddPirForm(largest ? "argmax" : "argmin").Operands({"X", "axis"});
  }
};

class ArgsortOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of any shape.");
    AddAttr<int>("axis", "The axis to sort along.").SetDefault(-1);
    AddAttr<bool>("descending", "Put the largest first.").SetDefault(false);
    AddAttr<bool>("stable", "Keep equal elements in their order.").SetDefault(false);
    AddOutput("Out", "Like X.");
    AddOutput("Indices", "int64: where along the axis each element of Out came from.");
    AddComment("Sorts along an axis. NaN counts as the largest number.");
    AddPirForm("argsort");
  }
};

class TopKOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of any shape.");
    AddAttr<int64_t>("k", "How many to take.").SetDefault(1).FromTensor("K").AsShape();
    AddOutput("Out", "Like X, with size k along the axis.");
    AddOutput("Indices", "int64: where along the axis each element of Out came from.");
    if (type() == "top_k")
      return AddComment("The k largest elements along the last axis, in order.");
    AddAttr<int>("axis", "The axis to choose along.").SetDefault(-1);
    AddAttr<bool>("largest", "If false, take the smallest.").SetDefault(true);
    AddAttr<bool>("sorted", "If false, they come in any order.").SetDefault(true);
    AddComment("The k largest elements along an axis. NaN counts as the largest number.");
    AddPirForm("topk").Operands({"X", "k"});
  }
};

class SortGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward("X").ReadsOnlyMeta();
    AddForward("Indices");
    AddOutputGrad("Out");
    AddInputGrad("X");
    if (type() == "top_k_grad") IgnoreAttrs();  // Paddle leaves k out.
  }
};

}  // namespace

REGISTER_OPERATOR(arg_max, ArgExtremeOpMaker);
REGISTER_OPERATOR(arg_min, ArgExtremeOpMaker);
REGISTER_OPERATOR(argsort, ArgsortOpMaker);
REGISTER_OPERATOR(top_k, TopKOpMaker);
REGISTER_OPERATOR(top_k_v2, TopKOpMaker);

REGISTER_OPERATOR(argsort_grad, SortGradOpMaker);
REGISTER_OPERATOR(top_k_grad, SortGradOpMaker);
REGISTER_OPERATOR(top_k_v2_grad, SortGradOpMaker);

}  // namespace skiff::operators
