// The float32 step of a recurrent network, for one sequence. All lies in tensor or scratch memory.
#pragma once

#include <cstdint>

namespace skiff::phi::simd {

// out[n] += row[k] times the Panels of a matrix [k, n]. MultiplyBlock would fill a tile with it.
void AddRowProduct(const float* row, const float* packed, int64_t k, int64_t n, float* out);

// Each gate's sums, before its activation.
template <typename T>
struct LstmGates {
  T* input;
  T* forget;
  T* candidate;
  T* output;
};

// With the usual activations: sigmoid for gates, and tanh for the candidate and the cell.
// `peepholes` is null, or [3, size] for the input, forget and output gates.
void UpdateLstm(const LstmGates<float>& gates, const float* peepholes, int64_t size, float* cell,
                float* hidden);

// The input's and the state's shares of the reset, update and candidate gates are each [3, size].
void UpdateGru(const float* from_input, const float* from_state, int64_t size, float* hidden);

}  // namespace skiff::phi::simd
