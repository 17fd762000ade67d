#include "skiff/operators/common.h"
#include "skiff/operators/flops.h"
#include "skiff/phi/common/sequence.h"

namespace skiff::operators {
namespace {

using phi::RecurrentActivation;
using phi::RnnMode;

// These count the products alone, which dwarf the gates.
double LodRecurrentFlops(const OperatorContext& ctx) {
  return ProductFlops(ctx.Input("Input"), ctx.Input("Weight").dims()[0]);
}

double RnnFlops(const OperatorContext& ctx) {
  double weights = 0;
  for (const phi::MetaTensor* weight : ctx.Inputs("WeightList")) {
    if (weight->rank() == 2) weights += Elements(*weight);
  }
  return 2 * weights * static_cast<double>(ctx.Input("Input").dims().Product(0, 2));
}

// For gru and lstm, whose input is LoD sequences that an earlier operator has projected.
class LodRecurrentOpMaker : public OpProtoAndCheckerMaker {
 protected:
  void AddActivation(const char* name, const char* comment, RecurrentActivation default_value) {
    AddAttr<RecurrentActivation>(name, comment)
        .InEnum({{"identity", RecurrentActivation::kIdentity},
                 {"sigmoid", RecurrentActivation::kSigmoid},
                 {"tanh", RecurrentActivation::kTanh},
                 {"relu", RecurrentActivation::kRelu}})
        .SetDefault(default_value);
  }
  void AddIsReverse() {
    AddAttr<bool>("is_reverse", "Runs each sequence from its end.").SetDefault(false);
  }
};

class GruOpMaker : public LodRecurrentOpMaker {
  void Make() override {
    AddInput("Input", "N sequences, [rows, 3 * D]: the input's share of u, r and c.");
    AddInput("H0", "[N, D], the first h; zeros if absent.").AsDispensable();
    AddInput("Weight", "[D, 3 * D], holding a [D, 2 * D] for u and r, then a [D, D] for c.");
    AddInput("Bias", "[1, 3 * D], added to Input.").AsDispensable();
    AddActivation("activation", "For c.", RecurrentActivation::kTanh);
    AddActivation("gate_activation", "For u and r.", RecurrentActivation::kSigmoid);
    AddIsReverse();
    AddAttr<bool>("origin_mode", "Swaps u and 1 - u.").SetDefault(false);
    AddOutput("Hidden", "[rows, D], h after each step.");
    for (const char* name : {"BatchGate", "BatchResetHiddenPrev", "BatchHidden"}) {
      AddOutput(name, "For the gradient.").AsUnused();
    }
    AddComment(
        "A gated recurrent unit. Each step computes u, r = gate(x + h W), "
        "c = activation(x + (r * h) W) and h = (1 - u) * h + u * c.");
    CountsFlops(LodRecurrentFlops);
    AddPirForm("gru").Results({"BatchGate", "BatchResetHiddenPrev", "BatchHidden", "Hidden"});
  }
};

class LstmOpMaker : public LodRecurrentOpMaker {
  void Make() override {
    AddInput("Input", "N sequences, [rows, 4 * D]: the input's share of g, i, f and o.");
    AddInput("H0", "[N, D], the first h; zeros if absent.").AsDispensable();
    AddInput("C0", "[N, D], the first c; zeros if absent.").AsDispensable();
    AddInput("Weight", "[D, 4 * D].");
    AddInput("Bias", "[1, 4 * D], added to Input; then, if used, the peepholes of i, f and o.");
    AddAttr<bool>("use_peepholes", "Adds c, weighted, to i and f, and the new c to o.")
        .SetDefault(true);
    AddIsReverse();
    AddActivation("gate_activation", "For i, f and o.", RecurrentActivation::kSigmoid);
    AddActivation("cell_activation", "For c.", RecurrentActivation::kTanh);
    AddActivation("candidate_activation", "For g.", RecurrentActivation::kTanh);
    AddOutput("Hidden", "[rows, D], h after each step.");
    AddOutput("Cell", "[rows, D], c after each step.").AsDispensable();
    for (const char* name : {"BatchGate", "BatchCellPreAct"}) {
      AddOutput(name, "For the gradient.").AsUnused();
    }
    AddComment(
        "Long short-term memory. Each step computes g, i, f, o = x + h W, "
        "c = gate(f) * c + gate(i) * candidate(g) and h = gate(o) * cell(c).");
    CountsFlops(LodRecurrentFlops);
    AddPirForm("lstm");
  }
};

class RnnOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Input", "[T, N, input size].");
    AddInput("PreState", "The first h, and for LSTM the first c: [layers * directions, N, D].")
        .AsDuplicable();
    AddInput("WeightList",
             "For each layer and direction, W_ih [gates * D, the layer's input size] and W_hh "
             "[gates * D, D]; then for each, b_ih and b_hh [gates * D].")
        .AsDuplicable();
    AddInput("SequenceLength", "Integers, [N]; T if absent.").AsDispensable();
    AddAttr<float>("dropout_prob", "Between layers, in training, which is refused.").SetDefault(0);
    AddAttr<bool>("is_bidirec", "Each layer also runs backwards.").SetDefault(false);
    AddAttr<int>("input_size", "The weights tell it.").SetDefault(10).AsUnused();
    AddAttr<int>("hidden_size", "D.").SetDefault(100).AtLeast(1);
    AddAttr<int>("num_layers", "Each reads the output of the one before.").SetDefault(1).AtLeast(1);
    AddAttr<RnnMode>("mode", "The gates are i, f, g, o in LSTM, and r, z, c in GRU.")
        .InEnum({{"LSTM", RnnMode::kLstm},
                 {"GRU", RnnMode::kGru},
                 {"RNN_TANH", RnnMode::kTanh},
                 {"RNN_RELU", RnnMode::kRelu}})
        .SetDefault(RnnMode::kTanh);
    AddAttr<int>("seed", "For dropout.").SetDefault(0).AsUnused();
    AddAttr<bool>("is_test", "Turns dropout off.").SetDefault(false);
    AddOutput("Out", "[T, N, directions * D], the last layer's h; 0 beyond a sequence's length.")
        .OfRank(3);
    AddOutput("State", "Like PreState, after each sequence's last step.").AsDuplicable();
    AddOutput("DropoutState", "cuDNN's generator.").AsUnused();
    AddOutput("Reserve", "For the gradient.").AsUnused();
    AddComment("Stacked recurrent layers on padded sequences: nn.LSTM, nn.GRU and nn.SimpleRNN.");
    CountsFlops(RnnFlops);
    AddPirForm("rnn")
        .Operands({"Input", "PreState", "WeightList", "SequenceLength", ""})
        .Results({"Out", "DropoutState", "State", "Reserve"});
  }
};

}  // namespace

REGISTER_OPERATOR(gru, GruOpMaker);
REGISTER_OPERATOR(lstm, LstmOpMaker);
REGISTER_OPERATOR(rnn, RnnOpMaker);

}  // namespace skiff::operators
