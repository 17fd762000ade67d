// Softmax along either dimension of a matrix that is not empty. `out` may be `x`.
#pragma once

#include <cstdint>

namespace skiff::phi::simd {

// Paddle raises x - max(x) to this, which shows in log_softmax. It also keeps denormals out.
inline constexpr float kLowestShiftedLogit = -64;

void SoftmaxRows(const float* x, int64_t rows, int64_t size, float* out);

// SoftmaxRows in place, short of its last step: dividing each row by its sum.
void ExponentiateRows(float* x, int64_t rows, int64_t size, float* sums);

// Each of the `columns` has `size` elements, which lie `stride` apart.
void SoftmaxColumns(const float* x, int64_t columns, int64_t size, int64_t stride, float* out);

}  // namespace skiff::phi::simd
