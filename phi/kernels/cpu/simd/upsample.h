// Rows of channels-last images that are enlarged by repeating their pixels.
#pragma once

#include <cstdint>

namespace skiff::phi::simd {

// out[x] = addend[x] * gate + the sum over taps t of low[(x + t - window / 2) >> shift][t], for the
// taps that lie inside the row. Each of those is a pixel of `channels` floats.
struct UpsampledRow {
  int64_t width;  // Of `out`.
  int64_t channels;
  int window;  // 1 or 3.
  int shift = 0;
  const float* low = nullptr;
  int64_t low_stride = 0;         // From one pixel to the next.
  const float* addend = nullptr;  // May be null, or `out`.
  int64_t addend_stride = 0;
  const float* gate = nullptr;  // May be null.
  float* out = nullptr;
};

void AddUpsampledRow(const UpsampledRow& row);

}  // namespace skiff::phi::simd
