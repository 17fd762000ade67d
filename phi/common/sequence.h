// The choices that the sequence and recurrent operators offer.
#pragma once

namespace skiff::phi {

enum class SequencePoolType { kAverage, kSum, kSqrt, kMax, kFirst, kLast };

enum class RecurrentActivation { kIdentity, kSigmoid, kTanh, kRelu };

enum class RnnMode { kLstm, kGru, kTanh, kRelu };

// How many values a step computes from its input for each value of the hidden state.
constexpr int GateCount(RnnMode mode) {
  return mode == RnnMode::kLstm ? 4 : mode == RnnMode::kGru ? 3 : 1;
}

}  // namespace skiff::phi
