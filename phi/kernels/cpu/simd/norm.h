// The vector routines of the normalisations. An output may be the input.
#pragma once

#include <cstdint>

namespace skiff::phi::simd {

// In double, so that x - mean keeps its digits where the mean is far larger than the spread.
struct Moments {
  double mean;
  double variance;
};

Moments RowMoments(const float* x, int64_t size);

// out = (x - mean) / sqrt(variance + epsilon) * scale + bias, with the row's own moments, which it
// returns. `scale` and `bias` have `size` elements, or are null.
Moments NormalizeRow(const float* x, int64_t size, const float* scale, const float* bias,
                     float epsilon, float* out);

}  // namespace skiff::phi::simd
