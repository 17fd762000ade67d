// Pooling is separable: reduce a window's rows to one, then each window's columns in that row. The
// first pass streams whole rows, so it fills its vectors however few the channels are.
#pragma once

#include <cfloat>
#include <cstdint>
#include <span>

namespace skiff::phi::simd {

// Where a maximum starts, and so what Paddle gives for a window outside the image.
inline constexpr float kLowestMaximum = -FLT_MAX;

// One window along one axis.
struct PoolSpan {
  int64_t begin;  // Inside the image. There is nothing to read if end <= begin.
  int64_t end;
  int64_t size;  // What an average divides by.
};

// out[i] = the maximum, or else the sum, of x[r * stride + i] over `rows` rows, for i < width.
// `out` must have room for `width` rounded up to whole cache lines.
void ReduceRows(bool maximum, const float* x, int64_t rows, int64_t stride, int64_t width,
                float* out);

// Writes `count` pixels: each is the maximum of a span of the pixels in `row`, or else their sum
// divided by `height` and by the span's size.
void PoolColumns(bool maximum, const float* row, int64_t channels, const PoolSpan* spans,
                 int64_t count, int64_t height, float* out);

// The gradient of one row of a pool's output, and the windows that the row came from.
struct PooledRow {
  const float* grad;
  int64_t channels;
  PoolSpan rows;
  std::span<const PoolSpan> columns;
  bool overwrites;  // Each element is in exactly one window, so there is nothing to add to.
};

// Adds each gradient to `image_grad`, at the first element of its window in `image` that equals its
// one of the `maxima`.
void SpreadMaxima(const PooledRow& pooled, const float* maxima, const float* image,
                  int64_t row_size, float* image_grad);

// Adds its share of each gradient to one of the rows under the windows.
void SpreadAverages(const PooledRow& pooled, float* row_grad);

}  // namespace skiff::phi::simd
