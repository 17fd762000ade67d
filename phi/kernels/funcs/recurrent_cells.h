// One step of each kind of recurrent network, for a batch of sequences.
#pragma once

#include <algorithm>
#include <cmath>

#include "skiff/phi/common/sequence.h"
#include "skiff/phi/kernels/cpu/simd/activation.h"
#include "skiff/phi/kernels/cpu/simd/recurrent.h"
#include "skiff/phi/kernels/funcs/packed_gemm.h"

namespace skiff::phi::funcs {

// What a cell works on. It updates the state in place, and may overwrite the gates.
template <typename T>
struct RecurrentStep {
  int64_t batch;
  int64_t size;
  T* gates;   // [batch, kGates * size]: the input's share of each gate, with the bias.
  T* hidden;  // [batch, size].
  T* memory;  // [batch, size]: an LSTM's cell state, and spare room for any other cell.
};

// A matrix [rows, columns] of weights. In float32 it has been packed, and its strides mean nothing.
template <typename T>
struct RecurrentWeight {
  Matrix<T> matrix;
  int64_t rows;
  int64_t columns;

  // The distance to the matrix that follows it in one tensor.
  int64_t stored_size() const {
    return std::is_same_v<T, float> ? PackedSize(rows, columns) : rows * columns;
  }

  // out = x[batch, rows] * matrix, added to what `out` holds if `accumulate`.
  void Multiply(const CPUContext& dev_ctx, int64_t batch, const T* x, T* out, int64_t out_stride,
                bool accumulate) const {
    if constexpr (std::is_same_v<T, float>) {
      if (batch == 1 && accumulate) return simd::AddRowProduct(x, matrix.data, rows, columns, out);
      PackedGemm::Operands operands{matrix.data, out, {}};
      if (accumulate) operands.epilogue.residual = out;
      PackedGemm{.m = batch, .n = columns, .depth = rows, .out_stride = out_stride}.Run(
          dev_ctx, [&](int64_t /*product*/) { return operands; },
          [&](const PackedGemm::Rows& block) {
            block.PointAt({x, rows}, rows);
          });
    } else {
      Gemm(dev_ctx, batch, columns, rows, {x, rows}, matrix, out, out_stride, accumulate);
    }
  }

  void AddProduct(const CPUContext& dev_ctx, int64_t batch, const T* state, T* out,
                  int64_t out_stride) const {
    Multiply(dev_ctx, batch, state, out, out_stride, /*accumulate=*/true);
  }
};

inline void ActivateInPlace(RecurrentActivation activation, float* x, int64_t count) {
  using Kind = Activation::Kind;
  if (activation == RecurrentActivation::kIdentity) return;
  const Kind kind = activation == RecurrentActivation::kSigmoid ? Kind::kSigmoid
                    : activation == RecurrentActivation::kTanh  ? Kind::kTanh
                                                                : Kind::kRelu;
  simd::Activate({kind}, x, x, count);
}

inline void ActivateInPlace(RecurrentActivation activation, double* x, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if (activation == RecurrentActivation::kSigmoid) x[i] = 1 / (1 + std::exp(-x[i]));
    if (activation == RecurrentActivation::kTanh) x[i] = std::tanh(x[i]);
    if (activation == RecurrentActivation::kRelu) x[i] = std::max(x[i], 0.0);
  }
}

// out += left * right, element by element.
template <typename T>
void MultiplyAdd(const T* left, const T* right, int64_t count, T* out) {
  for (int64_t i = 0; i < count; ++i) out[i] += left[i] * right[i];
}

template <typename T>
struct SimpleCell {
  static constexpr int kGates = 1;

  RecurrentWeight<T> weight;
  RecurrentActivation activation;

  void operator()(const CPUContext& dev_ctx, const RecurrentStep<T>& step) const {
    const auto [batch, size, gates, hidden, memory] = step;
    weight.AddProduct(dev_ctx, batch, hidden, gates, size);
    ActivateInPlace(activation, gates, batch * size);
    std::copy_n(gates, batch * size, hidden);
  }
};

template <typename T>
struct LstmCell {
  static constexpr int kGates = 4;

  RecurrentWeight<T> weight;
  // The gates are (candidate, input, forget, output) if so, else (input, forget, candidate,
  // output).
  bool candidate_first = false;
  const T* peepholes = nullptr;  // [3, size], for the input, forget and output gates.
  RecurrentActivation gate_activation = RecurrentActivation::kSigmoid;
  RecurrentActivation cell_activation = RecurrentActivation::kTanh;
  RecurrentActivation candidate_activation = RecurrentActivation::kTanh;

  void operator()(const CPUContext& dev_ctx, const RecurrentStep<T>& step) const {
    const auto [batch, size, gates, hidden, memory] = step;
    weight.AddProduct(dev_ctx, batch, hidden, gates, 4 * size);
    for (int64_t row = 0; row < batch; ++row) {
      Update(size, gates + row * 4 * size, memory + row * size, hidden + row * size);
    }
  }

  void Update(int64_t size, T* gates, T* cell, T* hidden) const {
    T* candidate = gates + (candidate_first ? 0 : 2 * size);
    T* input = gates + (candidate_first ? size : 0);
    T* forget = input + size;
    T* output = gates + 3 * size;
    if constexpr (std::is_same_v<T, float>) {
      using enum RecurrentActivation;
      if (gate_activation == kSigmoid && cell_activation == kTanh &&
          candidate_activation == kTanh) {
        return simd::UpdateLstm({input, forget, candidate, output}, peepholes, size, cell, hidden);
      }
    }
    if (peepholes != nullptr) {
      MultiplyAdd(cell, peepholes, size, input);
      MultiplyAdd(cell, peepholes + size, size, forget);
    }
    ActivateInPlace(gate_activation, input, 2 * size);
    ActivateInPlace(candidate_activation, candidate, size);
    for (int64_t i = 0; i < size; ++i) cell[i] = forget[i] * cell[i] + input[i] * candidate[i];
    if (peepholes != nullptr) MultiplyAdd(cell, peepholes + 2 * size, size, output);
    ActivateInPlace(gate_activation, output, size);
    std::copy_n(cell, size, hidden);
    ActivateInPlace(cell_activation, hidden, size);
    for (int64_t i = 0; i < size; ++i) hidden[i] *= output[i];
  }
};

// The GRU that resets the state and then weights it. Its gates are (update, reset, candidate).
template <typename T>
struct ResetFirstGruCell {
  static constexpr int kGates = 3;

  RecurrentWeight<T> gate_weight;
  RecurrentWeight<T> candidate_weight;
  RecurrentActivation gate_activation;
  RecurrentActivation candidate_activation;
  bool update_keeps_state;  // Else the update gate is the candidate's share.

  void operator()(const CPUContext& dev_ctx, const RecurrentStep<T>& step) const {
    const auto [batch, size, gates, hidden, reset_hidden] = step;
    gate_weight.AddProduct(dev_ctx, batch, hidden, gates, 3 * size);
    for (int64_t row = 0; row < batch; ++row) {
      ActivateInPlace(gate_activation, gates + row * 3 * size, 2 * size);
      const T* reset = gates + (row * 3 + 1) * size;
      const T* state = hidden + row * size;
      for (int64_t i = 0; i < size; ++i) reset_hidden[row * size + i] = reset[i] * state[i];
    }
    candidate_weight.AddProduct(dev_ctx, batch, reset_hidden, gates + 2 * size, 3 * size);
    for (int64_t row = 0; row < batch; ++row) {
      const T* update = gates + row * 3 * size;
      T* candidate = gates + (row * 3 + 2) * size;
      T* state = hidden + row * size;
      ActivateInPlace(candidate_activation, candidate, size);
      const T* at_zero = update_keeps_state ? candidate : state;
      const T* at_one = update_keeps_state ? state : candidate;
      for (int64_t i = 0; i < size; ++i) {
        state[i] = (1 - update[i]) * at_zero[i] + update[i] * at_one[i];
      }
    }
  }
};

inline void UpdateGru(const double* from_input, const double* from_state, int64_t size,
                      double* hidden) {
  const auto gate = [&](int64_t i) { return 1 / (1 + std::exp(-from_input[i] - from_state[i])); };
  for (int64_t i = 0; i < size; ++i) {
    const double update = gate(size + i);
    const double candidate =
        std::tanh(from_input[2 * size + i] + gate(i) * from_state[2 * size + i]);
    hidden[i] = (1 - update) * candidate + update * hidden[i];
  }
}

// The GRU that weights the state and then resets it. Its gates are (reset, update, candidate).
template <typename T>
struct ResetLastGruCell {
  static constexpr int kGates = 3;

  RecurrentWeight<T> weight;
  const T* bias;  // Of the state's share, with which it is reset.
  T* weighted;    // Room for that share, like the gates.

  void operator()(const CPUContext& dev_ctx, const RecurrentStep<T>& step) const {
    using funcs::UpdateGru, simd::UpdateGru;
    const auto [batch, size, gates, hidden, memory] = step;
    const int64_t width = kGates * size;
    for (int64_t row = 0; row < batch; ++row) std::copy_n(bias, width, weighted + row * width);
    weight.AddProduct(dev_ctx, batch, hidden, weighted, width);
    for (int64_t row = 0; row < batch; ++row) {
      UpdateGru(gates + row * width, weighted + row * width, size, hidden + row * size);
    }
  }
};

}  // namespace skiff::phi::funcs
