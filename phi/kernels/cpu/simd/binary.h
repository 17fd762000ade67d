#pragma once

#include <cstdint>

namespace skiff::phi::simd {

enum class BinaryOp {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMaximum,  // x > y ? x : y, which drops a NaN in x.
  kMinimum,
  kMaximumOrNan,
  kMinimumOrNan,
  kLeak,  // x > 0 ? x : x * y
};

// Rows of floats in tensor or scratch memory.
struct Rows {
  const float* data;
  int64_t stride;  // From one row to the next.
  bool repeats;    // Each row is one value, repeated.
};

// out[i, j] = op(x[i, j], y[i, j]), on the calling thread. `out` is contiguous, and may be an
// operand that is too. At most one operand repeats.
void Combine(BinaryOp op, int64_t rows, int64_t columns, Rows x, Rows y, float* out);

}  // namespace skiff::phi::simd
