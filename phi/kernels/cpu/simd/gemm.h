// The matrix-product microkernel, under every dense convolution and matmul.
#pragma once

#include <algorithm>
#include <cstdint>

#include "skiff/phi/core/ddim.h"
#include "skiff/phi/kernels/cpu/simd/epilogue.h"

namespace skiff::phi::simd {

// How the right-hand matrix [k, n] is packed. Its columns are cut into panels as wide as a register
// tile, and each panel is stored whole, row after row, padded with zeros to whole vectors. A single
// vector that is left over joins the last panel, since alone it would load more than it computes.
struct Panels {
  int64_t lanes;
  int64_t vectors;  // In every panel but the last.
  int64_t n;

  int64_t padded_n() const { return RoundUp(n, lanes); }
  int64_t count() const { return std::max<int64_t>(CeilDiv(CeilDiv(n, lanes) - 1, vectors), 1); }
  int64_t start(int64_t panel) const {
    return panel == count() ? padded_n() : panel * vectors * lanes;
  }
  int64_t width(int64_t panel) const { return start(panel + 1) - start(panel); }
};

// For the instruction set in use.
Panels PanelsFor(int64_t n);

// The height of every full register tile divides this, so a block of a multiple of it wastes
// nothing.
inline constexpr int64_t kRowMultiple = 24;

// Some rows of the left-hand matrix, times some panels. The rows are given by pointer, and each in
// `segments` pieces of `depth` floats, so that a convolution's windows need not be copied.
struct GemmBlock {
  const float* const* rows;  // [segments][m]
  int64_t m;
  int64_t segments;
  int64_t depth;
  const float* packed;
  int64_t n;
  int64_t first_panel;
  int64_t last_panel;
  float* out;  // Column 0 of the first row, as is the epilogue's residual.
  int64_t out_stride;
  Epilogue epilogue;
};

// The most of k that is summed in one pass over a block.
inline constexpr int64_t kPassDepth = 512;

// The size of the parts when `total` is cut into as few as it takes to keep them within `most`.
constexpr int64_t EvenShare(int64_t total, int64_t most) {
  return CeilDiv(total, CeilDiv(total, most));
}

void MultiplyBlock(const GemmBlock& block);

}  // namespace skiff::phi::simd
