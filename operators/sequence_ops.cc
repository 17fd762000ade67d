// Operators on sequences that lie end to end in the rows of one tensor, divided by its LoD.
#include "skiff/operators/common.h"
#include "skiff/operators/flops.h"
#include "skiff/phi/common/sequence.h"

namespace skiff::operators {
namespace {

class SequenceConcatOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Equally many sequences in each, with rows of one shape.").AsDuplicable();
    AddOutput("Out", "As many sequences as each X has.");
    AddComment("Sequence i of Out is sequence i of each X in turn.");
  }
};

class SequenceConvOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Sequences, [rows, D].");
    AddInput("PaddingData", "The rows that a window finds before a sequence, then those after it.")
        .AsDispensable();
    AddInput("Filter", "[contextLength * D, M].");
    AddAttr<bool>("paddingTrainable", "Pads with PaddingData instead of zeros.").SetDefault(false);
    AddAttr<int>("contextLength", "The rows in a window.").AtLeast(1);
    AddAttr<int>("contextStart", "Where a row's window starts, relative to the row.").SetDefault(0);
    AddAttr<int>("contextStride", "The step between windows.").SetDefault(1).OnlyDefault();
    AddOutput("Out", "[rows, M], with the LoD of X.");
    AddComment("Multiplies the window around each row, flattened, by Filter.");
    CountsFlops([](const OperatorContext& ctx) {
      return ProductFlops(ctx.Output("Out"), ctx.Input("Filter").dims()[0]);
    });
    AddPirForm("sequence_conv")
        .Rename("padding_trainable", "paddingTrainable")
        .Rename("context_length", "contextLength")
        .Rename("context_start", "contextStart")
        .Rename("context_stride", "contextStride");
  }
};

class SequenceExpandOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Sequences; without a LoD, each row is one.");
    AddInput("Y", "Only its LoD is read.");
    AddAttr<int>("ref_level", "The level of Y's LoD; -1 for the last.").SetDefault(-1).AtLeast(-1);
    AddOutput("Out", "If X has a LoD, each copy is a sequence of its own.");
    AddComment("Repeats sequence i of X as many times as sequence i of Y is long.");
    AddPirForm("sequence_expand");
  }
};

class SequenceMaskOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Lengths, of any shape [...].");
    AddAttr<int>("maxlen", "If negative, the largest of X.")
        .SetDefault(-1)
        .FromTensor("MaxLenTensor");
    AddAttr<DataType>("out_dtype", "The dtype of Y.").SetDefault(DataType::INT64);
    AddOutput("Y", "[..., maxlen].");
    AddComment("Y[..., j] = j < X[...].");
    HasDataDependentShape();
    AddPirForm("sequence_mask").Operands({"X", "maxlen"});
  }
};

class SequencePadOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "N sequences, [rows, ...].");
    AddInput("PadValue", "One element, or one row.");
    AddAttr<int>("padded_length", "At least the longest sequence's length, for which -1 stands.")
        .SetDefault(-1)
        .AtLeast(-1);
    AddOutput("Out", "[N, padded_length, ...].");
    AddOutput("Length", "int64 [N].").AsDispensable();
    AddComment("Brings all sequences to one length by appending PadValue.");
  }
};

class SequenceUnpadOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "[N, padded length, ...].");
    AddInput("Length", "Integers, [N].");
    AddOutput("Out", "N sequences, [rows, ...]; [rows, 1] if X has rank 2.");
    AddComment("Sequence i of Out is the first Length[i] rows of X[i].");
    HasDataDependentShape();
  }
};

class SequencePoolOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    using Type = phi::SequencePoolType;
    AddInput("X", "N sequences, [rows, ...].");
    AddAttr<Type>("pooltype", "SQRT is the sum over the square root of the length.")
        .InEnum({{"AVERAGE", Type::kAverage},
                 {"SUM", Type::kSum},
                 {"SQRT", Type::kSqrt},
                 {"MAX", Type::kMax},
                 {"FIRST", Type::kFirst},
                 {"LAST", Type::kLast}})
        .SetDefault(Type::kAverage);
    AddAttr<float>("pad_value", "What an empty sequence gives.").SetDefault(0);
    AddOutput("Out", "[N, ...], with all but the last level of X's LoD.");
    AddOutput("MaxIndex", "For the gradient.").AsUnused();
    AddComment("Reduces each sequence to one row.");
    AddPirForm("sequence_pool");
  }
};

class SequenceReverseOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Sequences.");
    AddOutput("Y", "Like X.");
    AddComment("Reverses the rows of each sequence.");
  }
};

class SequenceSoftmaxOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Sequences of single numbers, [rows] or [rows, 1].");
    AddOutput("Out", "Like X.").MayOverwrite("X");
    AddComment("The softmax of each sequence.");
    AddPirForm("sequence_softmax");
  }
};

}  // namespace

REGISTER_OPERATOR(sequence_concat, SequenceConcatOpMaker);
REGISTER_OPERATOR(sequence_conv, SequenceConvOpMaker);
REGISTER_OPERATOR(sequence_expand, SequenceExpandOpMaker);
REGISTER_OPERATOR(sequence_mask, SequenceMaskOpMaker);
REGISTER_OPERATOR(sequence_pad, SequencePadOpMaker);
REGISTER_OPERATOR(sequence_unpad, SequenceUnpadOpMaker);
REGISTER_OPERATOR(sequence_pool, SequencePoolOpMaker);
REGISTER_OPERATOR(sequence_reverse, SequenceReverseOpMaker);
REGISTER_OPERATOR(sequence_softmax, SequenceSoftmaxOpMaker);

}  // namespace skiff::operators
