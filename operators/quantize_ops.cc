// Quantisation, imitated in floating point. A scale s and a greatest level q = 2^(bits - 1) - 1
// give x the level round(x * q / s), which stands for level * s / q.
#include "skiff/operators/common.h"

namespace skiff::operators {
namespace {

class QuantizeOpMaker : public OpProtoAndCheckerMaker {
 protected:
  void AddBitLengthAttr() {
    AddAttr<int>("bit_length", "The greatest level is q = 2^(bit_length - 1) - 1.")
        .SetDefault(8)
        .AtLeast(1)
        .AtMost(16);
  }

  void AddRoundTypeAttr(int default_type) {
    AddAttr<int>("round_type",
                 "0: halves go to even, and levels are clipped to [-q - 1, q]. 1: X is clipped to "
                 "the scale, and halves go away from zero.")
        .SetDefault(default_type)
        .AtLeast(0)
        .AtMost(1);
  }

  // The first attributes, and the first output, of every fake_quantize operator.
  void AddFakeQuantization() {
    AddBitLengthAttr();
    AddRoundTypeAttr(1);
    const bool dequantize = type().find("_dequantize_") != std::string::npos;
    AddAttr<bool>("dequantize", "Levels are turned back into values. Implied by the name.")
        .SetDefault(dequantize);
    AddOutput("Out", dequantize ? "Like X: round(X * q / scale) * scale / q."
                                : "Like X: round(X * q / scale).")
        .MayOverwrite("X");
  }

  void AddMovingAverageInputs() {
    AddInput("InAccum", "[1]: the decayed sum of max |X|. Needed in training.").AsDispensable();
    AddInput("InState", "[1]: the decayed count of steps. Needed in training.").AsDispensable();
  }

  void AddTrainingOutput(std::string_view name, std::string_view comment) {
    AddOutput(name, comment).AsDispensable().DroppedIf("is_test");
  }

  void AddMovingAverage(bool tests_by_default) {
    AddAttr<float>("moving_rate", "What each step leaves of the sum and the count.")
        .SetDefault(0.9F);
    AddAttr<bool>("is_test", "The scale is the stored one, and nothing is updated.")
        .SetDefault(tests_by_default);
    AddTrainingOutput("OutScale", "The new scale.");
    AddTrainingOutput("OutState", "The new InState.");
    AddTrainingOutput("OutAccum", "The new InAccum.");
  }

  // The first inputs and attributes of quantize_linear and dequantize_linear.
  void AddLinearQuantization() {
    AddInput("Scale", "One element, or one for each index along quant_axis.");
    AddInput("ZeroPoint", "Paddle's quantisation is symmetric.").AsDispensable().AsUnused();
    AddAttr<int>("quant_axis", "-1 for a single scale.").SetDefault(0).AtLeast(-1);
    AddBitLengthAttr();
    AddAttr<int>("qmax",
                 "Unless 0, q itself. 448 and 57344 stand for the 8-bit floats E4M3 and E5M2.")
        .SetDefault(0)
        .AtLeast(0);
    AddAttr<bool>("only_observer", "Y is X.").SetDefault(false);
    AddPirForm(type())
        .Operands({"X", "Scale", "ZeroPoint", "InAccum", "InState"})
        .Results({"Y", "OutState", "OutAccum", "OutScale"});
  }
};

// Paddle's kernel reads what a variable held before, though the operator lists it only as an
// output.
void ReadOutputAsInput(const char* output, const char* input, OpDesc* op) {
  if (op->Input(input).empty() && !op->Output(output).empty()) {
    op->SetInput(input, op->Output(output));
  }
}

bool IsTest(const OpDesc& op) { return op.HasAttr("is_test") && op.GetAttr("is_test").As<bool>(); }

class FakeQuantizeAbsMaxOpMaker : public QuantizeOpMaker {
  void Make() override {
    AddInput("X", "Of any shape.");
    AddFakeQuantization();
    AddOutput("OutScale", "[1]: the scale.").AsDispensable();
    AddComment("Quantises with the scale max |X|.");
    SetKernel("fake_quantize_abs_max");
    AddPirForm(type());
  }
};

class FakeChannelWiseQuantizeOpMaker : public QuantizeOpMaker {
  void Make() override {
    AddInput("X", "Usually a weight.");
    AddInput("InScale", "[C]: scales to use instead.").AsDispensable();
    AddFakeQuantization();
    AddAttr<int>("quant_axis", "The dimension of size C.").SetDefault(0).AtLeast(0);
    AddOutput("OutScale", "[C]: the scales.").AsDispensable();
    AddComment("Quantises each slice along quant_axis with the scale max |slice|.");
    SetKernel("fake_channel_wise_quantize");
    AddPirForm(type());
    if (type() != "fake_channel_wise_quantize_abs_max") return;
    AddAttr<bool>("is_test", "InScale defaults to what OutScale holds.")
        .SetDefault(false)
        .AsUnused();
    SetUpgrade([](OpDesc* op) {
      if (!IsTest(*op)) return;
      ReadOutputAsInput("OutScale", "InScale", op);
      op->RemoveOutput("OutScale");
    });
  }
};

class FakeQuantizeMovingAverageOpMaker : public QuantizeOpMaker {
  void Make() override {
    AddInput("X", "Of any shape.");
    AddInput("InScale", "[1]: the stored scale.");
    AddMovingAverageInputs();
    AddFakeQuantization();
    AddMovingAverage(false);
    AddComment("Quantises with a scale that training keeps at the moving average of max |X|.");
    SetKernel("fake_quantize_moving_average");
    AddPirForm(type());
  }
};

class FakeQuantizeRangeOpMaker : public QuantizeOpMaker {
  void Make() override {
    AddInput("X", "Of any shape.");
    AddInput("InScale", "[1]: the stored scale.");
    AddInput("Iter", "[1] integer: the number of earlier steps. Needed in training.")
        .AsDispensable();
    AddInput("InScales", "[window_size]. In training, it defaults to what OutScales holds.")
        .AsDispensable();
    AddFakeQuantization();
    AddAttr<int>("window_size", "The number of steps to remember.").SetDefault(10000).AtLeast(1);
    AddAttr<bool>("is_test", "The scale is the stored one, and nothing is updated.")
        .SetDefault(false);
    AddTrainingOutput("OutScale", "The new scale.");
    AddTrainingOutput("OutScales", "InScales, with max |X| at Iter modulo window_size.");
    AddComment("Quantises with a scale that training keeps at the greatest |X| of recent steps.");
    AddPirForm(type());
    SetUpgrade([](OpDesc* op) {
      if (!IsTest(*op)) ReadOutputAsInput("OutScales", "InScales", op);
    });
  }
};

class MovingAverageScaleOpMaker : public QuantizeOpMaker {
  void Make() override {
    AddInput("X", "Of any shape.");
    AddMovingAverageInputs();
    AddOutput("Out", "X.").AsDispensable().MayOverwrite("X");
    AddMovingAverage(false);
    AddComment("In training, keeps a scale at the moving average of max |X|.");
    AddPirForm(type());
  }
};

class QuantizeLinearOpMaker : public QuantizeOpMaker {
  void Make() override {
    AddInput("X", "Of any shape.");
    AddLinearQuantization();
    AddMovingAverageInputs();
    AddRoundTypeAttr(0);
    AddOutput("Y", "Like X: round(X * q / Scale).").MayOverwrite("X");
    AddMovingAverage(true);
    AddComment(
        "Quantises with stored scales. In training, a single scale is the moving average of "
        "max |X|, and one for a slice is max |slice|.");
  }
};

class DequantizeLinearOpMaker : public QuantizeOpMaker {
  void Make() override {
    AddInput("X", "Levels, of any dtype.");
    AddLinearQuantization();
    for (const char* slot : {"InAccum", "InState"}) {
      AddInput(slot, "As in quantize_linear.").AsDispensable().AsUnused();
    }
    AddOutput("Y", "Of X's shape and Scale's dtype.").MayOverwrite("X");
    for (const char* slot : {"OutScale", "OutState", "OutAccum"}) {
      AddOutput(slot, "As in quantize_linear.").AsDispensable().AsUnused();
    }
    AddComment(
        "Y = X * Scale / q. A PIR file gets the answer of Paddle 3.2's predictor instead, which "
        "skips the operator after a parameter or a quantize_linear, and otherwise quantises.");
  }
};

class DequantizeLinearOp : public framework::OperatorWithKernel {
  phi::KernelKey GetExpectedKernelType(const framework::ExecutionContext& ctx) const override {
    phi::KernelKey key = OperatorWithKernel::GetExpectedKernelType(ctx);
    key.set_dtype(IndicateVarDataType(ctx, "Scale"));
    return key;
  }
};

class FakeDequantizeOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Levels.");
    AddInput("Scale", "One element.");
    AddAttr<float>("max_range", "The level that stands for Scale.");
    AddOutput("Out", "Like X.").MayOverwrite("X");
    AddComment("Out = X * Scale / max_range.");
    AddPirForm(type());
  }
};

class FakeChannelWiseDequantizeOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Levels of a weight, or sums of their products with an activation's.");
    AddInput("Scales", "The weight's [C], and then perhaps the activation's [1].").AsDuplicable();
    AddAttr<std::vector<int>>("quant_bits", "For each of Scales, gives q = 2^(bits - 1) - 1.")
        .SetDefault({8})
        .AtLeast(1)
        .AtMost(16);
    AddAttr<int>("quant_axis", "With one scale, the dimension of size C.").SetDefault(0).AtLeast(0);
    AddAttr<int>("x_num_col_dims", "With two, the dimension of size C.").SetDefault(1).AtLeast(1);
    AddOutput("Out", "Like X.").MayOverwrite("X");
    AddComment("Multiplies X by scale / q, for each of Scales.");
    AddPirForm(type());
  }
};

}  // namespace

REGISTER_OPERATOR(fake_quantize_abs_max, FakeQuantizeAbsMaxOpMaker);
REGISTER_OPERATOR(fake_quantize_dequantize_abs_max, FakeQuantizeAbsMaxOpMaker);
REGISTER_OPERATOR(fake_channel_wise_quantize_abs_max, FakeChannelWiseQuantizeOpMaker);
REGISTER_OPERATOR(fake_channel_wise_quantize_dequantize_abs_max, FakeChannelWiseQuantizeOpMaker);
REGISTER_OPERATOR(fake_quantize_moving_average_abs_max, FakeQuantizeMovingAverageOpMaker);
REGISTER_OPERATOR(fake_quantize_dequantize_moving_average_abs_max,
                  FakeQuantizeMovingAverageOpMaker);
REGISTER_OPERATOR(fake_quantize_range_abs_max, FakeQuantizeRangeOpMaker);
REGISTER_OPERATOR(moving_average_abs_max_scale, MovingAverageScaleOpMaker);
REGISTER_OPERATOR(quantize_linear, QuantizeLinearOpMaker);
REGISTER_OPERATOR(dequantize_linear, DequantizeLinearOpMaker, DequantizeLinearOp);
REGISTER_OPERATOR(fake_dequantize_max_abs, FakeDequantizeOpMaker);
REGISTER_OPERATOR(fake_channel_wise_dequantize_max_abs, FakeChannelWiseDequantizeOpMaker);

}  // namespace skiff::operators
