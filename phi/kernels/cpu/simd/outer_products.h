// The microkernel for the gradients of weights. It multiplies a transposed matrix by another, and
// reads the rows of both as the forward pass left them.
#pragma once

#include <cstdint>

namespace skiff::phi::simd {

inline constexpr int64_t kMostOuterProducts = 128;

// out[i, j] = the sum over r of a[r, i] * b[r, j], for some columns j. The rows of a are given as
// in a GemmBlock.
struct OuterProducts {
  const float* const* a;  // [segments][rows]
  int64_t rows;           // At most kMostOuterProducts.
  int64_t segments;
  int64_t depth;
  // Then the depth is 1, and each column j has its own a: element j of each segment.
  bool depthwise;
  const float* b;
  int64_t b_stride;
  int64_t first_column;
  int64_t last_column;
  float* out;
  int64_t out_stride;
  bool accumulate;  // Adds to what `out` holds.
};

void AddOuterProducts(const OuterProducts& block);

}  // namespace skiff::phi::simd
