#include "skiff/phi/common/sequence.h"
#include "skiff/phi/infermeta/operands.h"
#include "skiff/phi/infermeta/sequence.h"

namespace skiff::phi {
namespace {

// Checks what gru and lstm have in common, and returns the dims of a first state.
DDim InferHidden(const MetaTensor& input, const MetaTensor* h0, const MetaTensor& weight, int gates,
                 MetaTensor* hidden, MetaConfig config) {
  CheckRank("Weight", weight, 2);
  const int64_t size = weight.dims()[0];
  CheckOperand("Weight", &weight, input, {size, MultiplyDims(gates, size)});
  CheckDims("Input", input, {kUnknownDim, weight.dims()[1]});
  const DDim state_dims{CountSequences("Input", input, config), size};
  CheckOperand("H0", h0, input, state_dims);
  SetMeta(hidden, input.dtype(), {input.dims()[0], size});
  hidden->share_lod(input);
  return state_dims;
}

void GruInferMeta(const MetaTensor& input, const MetaTensor* h0, const MetaTensor& weight,
                  const MetaTensor* bias, RecurrentActivation /*activation*/,
                  RecurrentActivation /*gate_activation*/, bool /*is_reverse*/,
                  bool /*origin_mode*/, MetaTensor* hidden, MetaConfig config) {
  InferHidden(input, h0, weight, 3, hidden, config);
  CheckOperand("Bias", bias, input, {1, weight.dims()[1]});
}

void LstmInferMeta(const MetaTensor& input, const MetaTensor* h0, const MetaTensor* c0,
                   const MetaTensor& weight, const MetaTensor& bias, bool use_peepholes,
                   bool /*is_reverse*/, RecurrentActivation /*gate_activation*/,
                   RecurrentActivation /*cell_activation*/,
                   RecurrentActivation /*candidate_activation*/, MetaTensor* hidden,
                   MetaTensor* cell, MetaConfig config) {
  const DDim state_dims = InferHidden(input, h0, weight, 4, hidden, config);
  CheckOperand("C0", c0, input, state_dims);
  CheckOperand("Bias", &bias, input, {1, MultiplyDims(use_peepholes ? 7 : 4, state_dims[1])});
  if (cell != nullptr) cell->share_meta(*hidden);
}

void RnnInferMeta(const MetaTensor& input, MetaTensorList pre_state, MetaTensorList weights,
                  const MetaTensor* sequence_length, float dropout_prob, bool is_bidirec,
                  int hidden_size, int num_layers, RnnMode mode, bool is_test, MetaTensor* out,
                  MutableMetaTensorList state) {
  PADDLE_ENFORCE(is_test || dropout_prob == 0 || num_layers == 1,
                 errors::Unimplemented("dropout between layers is not supported: set is_test"));
  CheckRank("Input", input, 3);
  const int64_t batch = input.dims()[1];
  const int64_t directions = is_bidirec ? 2 : 1;
  const int64_t passes = num_layers * directions;
  const int64_t gate_size = GateCount(mode) * int64_t{hidden_size};

  PADDLE_ENFORCE_EQ(weights.size(), 4 * passes,
                    errors::InvalidArgument("WeightList must have %d tensors, not %d", 4 * passes,
                                            weights.size()));
  for (int64_t pass = 0; pass < passes; ++pass) {
    const int64_t input_size = pass < directions ? input.dims()[2] : directions * hidden_size;
    CheckOperand("W_ih in WeightList", weights[2 * pass], input, {gate_size, input_size});
    CheckOperand("W_hh in WeightList", weights[2 * pass + 1], input, {gate_size, hidden_size});
    CheckOperand("b_ih in WeightList", weights[2 * (passes + pass)], input, {gate_size});
    CheckOperand("b_hh in WeightList", weights[2 * (passes + pass) + 1], input, {gate_size});
  }
  if (sequence_length != nullptr) {
    CheckIsInteger("SequenceLength", *sequence_length);
    CheckNumel("SequenceLength", *sequence_length, batch);
  }

  const int states = mode == RnnMode::kLstm ? 2 : 1;
  PADDLE_ENFORCE(pre_state.size() == states && state.size() == states,
                 errors::InvalidArgument("PreState and State must have %d tensor(s), not %d and %d",
                                         states, pre_state.size(), state.size()));
  const DDim state_dims{passes, batch, hidden_size};
  for (int i = 0; i < states; ++i) {
    CheckOperand("PreState", pre_state[i], input, state_dims);
    SetMeta(state[i], input.dtype(), state_dims);
  }
  SetMeta(out, input.dtype(), {input.dims()[0], batch, directions * hidden_size});
}

}  // namespace

PD_REGISTER_INFER_META_FN(gru, GruInferMeta);
PD_REGISTER_INFER_META_FN(lstm, LstmInferMeta);
PD_REGISTER_INFER_META_FN(rnn, RnnInferMeta);

}  // namespace skiff::phi
