// Operators that make a tensor from attributes, or from no more than another tensor's dims.
#include <charconv>

#include "skiff/operators/common.h"
#include "skiff/operators/typed_values.h"

namespace skiff::operators {
namespace {

// `value` is a float32 in files, so Paddle writes the number again as text, which wins.
void UpgradeTextValue(OpDesc* op) {
  if (!op->HasAttr("str_value")) return;
  const std::string text = op->GetAttr("str_value").Get<std::string>();
  if (text.empty()) return;
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  PADDLE_ENFORCE(error == std::errc() && end == text.data() + text.size(),
                 errors::InvalidArgument("str_value \"%s\" is not a number", text));
  op->SetAttr("value", value);
}

class ShapeOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Input", "Any tensor.").ReadsOnlyMeta();
    AddAttr<DataType>("out_dtype", "int32, or int64 for PIR's shape64.")
        .SetDefault(DataType::INT32);
    AddOutput("Out", "[the rank of Input].").OfRank(1);
    AddComment("The dims of a tensor.");
    AddPirForm("shape");
    AddPirForm("shape64").Set("out_dtype", DataType::INT64);
  }
};

class SizeOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Input", "Any tensor.").ReadsOnlyMeta();
    AddOutput("Out", "0-D int64.").OfRank(0);
    AddComment("The number of elements in a tensor.");
    SetKernel("numel");
    AddPirForm("numel");
  }
};

class FillOpMaker : public OpProtoAndCheckerMaker {
 protected:
  void AddValueAndDataType() {
    AddAttr<Scalar>("value", "Converted to `dtype`.").SetDefault(0.0F);
    AddAttr<std::string>("str_value", "If not empty, it replaces `value`.")
        .SetDefault("")
        .AsUnused();
    AddAttr<DataType>("dtype", "Of Out.").SetDefault(DataType::FLOAT32);
    SetUpgrade(UpgradeTextValue);
  }
};

class FillConstantOpMaker : public FillOpMaker {
  void Make() override {
    AddInput("ValueTensor", "One element of any dtype. It replaces `value`.").AsDispensable();
    AddAttr<IntArray>("shape", "Of Out.")
        .SetDefault({})
        .FromTensor("ShapeTensor")
        .FromTensorList("ShapeTensorList")
        .AsShape();
    AddValueAndDataType();
    AddOutput("Out", "Every element is the value.");
    AddComment("A tensor filled with one value.");
    SetKernel("full");
    AddPirForm("full").Operands({});
    AddPirForm("full_with_tensor").Operands({"ValueTensor", "shape"});
    // Zeros are as good as any contents, and the same on every run.
    AddPirForm("empty").Operands({"shape"});
  }
};

class FillBatchSizeLikeOpMaker : public FillOpMaker {
  void Make() override {
    AddInput("Input", "The tensor that gives one size.").ReadsOnlyMeta();
    AddAttr<IntArray>("shape", "Of Out, but for that size.");
    AddAttr<int>("input_dim_idx", "The dimension of Input to take. With a LoD, 0 counts sequences.")
        .SetDefault(0);
    AddAttr<int>("output_dim_idx", "The dimension of Out that takes it.").SetDefault(0);
    AddValueAndDataType();
    AddOutput("Out", "Every element is the value.");
    AddComment("A tensor filled with one value, as long as Input in one dimension.");
    SetKernel("full_batch_size_like");
    AddPirForm("full_batch_size_like");
  }
};

class FillLikeOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "The tensor that gives the dims and LoD.").ReadsOnlyMeta();
    AddAttr<Scalar>("value", "Converted to `dtype`.").SetDefault(0.0F);
    AddAttr<DataType>("dtype", "Of Out; -1 means that of X.").SetDefault(DataType::UNDEFINED);
    AddOutput("Out", "Every element is the value.");
    AddComment("A tensor filled with one value, of the shape of X.");
    SetKernel("full_like");
    if (type() != "fill_any_like") return;
    AddPirForm("full_like").Operands({"X", "value"});
    AddPirForm("empty_like");
  }
};

class AssignValueOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddAttr<IntArray>("shape", "Of Out.").AtLeast(0);
    AddAttr<std::vector<Scalar>>("values",
                                 "The elements, in row-major order. Files may call it "
                                 "`fp32_values`, `int64_values` and so on.")
        .SetDefault({});
    AddAttr<DataType>("dtype", "Of Out.");
    AddOutput("Out", "The constant.");
    AddComment("A tensor whose elements are written in the program.");
    SetUpgrade(UpgradeTypedValues);
    // The in-place variant has an operand, which it overwrites unread.
    AddPirForm("assign_value").Operands({""});
    AddPirForm("full_int_array").Rename("value", "values").Adjust([](OpDesc* op) {
      op->SetAttr("shape", IntArray{std::ssize(op->GetAttr("values").As<IntArray>())});
    });
  }
};

class RangeOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddAttr<Scalar>("start", "The first element.").SetDefault(0).FromTensor("Start");
    AddAttr<Scalar>("end", "Out stops short of it.").SetDefault(0).FromTensor("End");
    AddAttr<Scalar>("step", "It may be negative.").SetDefault(1).FromTensor("Step");
    AddAttr<DataType>("dtype", "Of Out; -1 means that of Start.").SetDefault(DataType::UNDEFINED);
    AddOutput("Out", "1-D.").OfRank(1);
    AddComment("start, start + step, start + 2 * step...");
    SetKernel("arange");
    AddPirForm("arange").Operands({"start", "end", "step"});
  }
};

class LinspaceOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Start", "One element of any dtype.");
    AddInput("Stop", "One element of any dtype.");
    AddAttr<int64_t>("num", "The number of elements.").SetDefault(1).FromTensor("Num").AsShape();
    AddAttr<DataType>("dtype", "Of Out. Start and Stop are converted to it first.");
    AddOutput("Out", "[num].").OfRank(1);
    AddComment("Evenly spaced numbers from Start to Stop, both included.");
    AddPirForm("linspace").Operands({"Start", "Stop", "num"});
  }
};

class EyeOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddAttr<int64_t>("num_rows", "Of Out.").AtLeast(0);
    AddAttr<int64_t>("num_columns", "Of Out; -1 means `num_rows`.").SetDefault(-1).AtLeast(-1);
    AddAttr<DataType>("dtype", "Of Out.").SetDefault(DataType::FLOAT32);
    AddOutput("Out", "A matrix.").OfRank(2);
    AddComment("Ones on the main diagonal, and zeros elsewhere.");
    AddPirForm("eye").Operands({"num_rows", "num_columns"});
  }
};

class OneHotOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    const bool is_v2 = type() == "one_hot_v2";
    AddInput("X", is_v2 ? "Integers." : "Integers, with a last dimension of 1.");
    AddAttr<int64_t>("depth", "The number of classes.")
        .SetDefault(-1)
        .FromTensor("depth_tensor")
        .AsShape();
    AddAttr<DataType>("dtype", "Of Out.").SetDefault(DataType::FLOAT32);
    AddAttr<bool>("allow_out_of_range", "Whether such a class gives zeros, and not an error.")
        .SetDefault(false);
    AddOutput("Out", is_v2 ? "The shape of X, then `depth`." : "Like X, but `depth` wide.");
    AddComment("For each element of X, a row of zeros with a 1 at that position.");
    if (is_v2) AddPirForm("one_hot").Operands({"X", "depth"});
  }
};

}  // namespace

REGISTER_OPERATOR(shape, ShapeOpMaker);
REGISTER_OPERATOR(size, SizeOpMaker);
REGISTER_OPERATOR(fill_constant, FillConstantOpMaker, EmptyGradOpMaker<OpDesc>);
REGISTER_OPERATOR(fill_constant_batch_size_like, FillBatchSizeLikeOpMaker,
                  EmptyGradOpMaker<OpDesc>);
REGISTER_OPERATOR(fill_any_like, FillLikeOpMaker, EmptyGradOpMaker<OpDesc>);
REGISTER_OPERATOR(fill_zeros_like, FillLikeOpMaker, EmptyGradOpMaker<OpDesc>);
REGISTER_OPERATOR(assign_value, AssignValueOpMaker);
REGISTER_OPERATOR(range, RangeOpMaker);
REGISTER_OPERATOR(linspace, LinspaceOpMaker, EmptyGradOpMaker<OpDesc>);
REGISTER_OPERATOR(eye, EyeOpMaker);
REGISTER_OPERATOR(one_hot, OneHotOpMaker, EmptyGradOpMaker<OpDesc>);
REGISTER_OPERATOR(one_hot_v2, OneHotOpMaker, EmptyGradOpMaker<OpDesc>);

}  // namespace skiff::operators
