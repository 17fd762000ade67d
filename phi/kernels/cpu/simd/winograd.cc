#include "skiff/phi/kernels/cpu/simd/winograd.h"

#include "skiff/phi/core/allocator.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/winograd.cc"
#include "hwy/foreach_target.h"
#include "skiff/phi/kernels/cpu/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {
namespace {

constexpr int kIn = kWinogradInputs;
constexpr int kOut = kWinogradOutputs;
constexpr float kA = kWinogradA;
constexpr float kB = kWinogradB;

// Along one axis: for each point, the inputs weighted by the polynomial that is zero at all others.
HWY_INLINE void ToPoints(const Vector (&d)[kIn], Vector (&points)[kIn]) {
  const Vector product = Splat(kA * kA * kB * kB);
  const Vector sum = Splat(-kA * kA - kB * kB);
  const Vector even_a = hn::MulAdd(d[2], Splat(-kB * kB), d[4]);
  const Vector odd_a = hn::MulAdd(d[1], Splat(-kB * kB), d[3]);
  const Vector even_b = hn::MulAdd(d[2], Splat(-kA * kA), d[4]);
  const Vector odd_b = hn::MulAdd(d[1], Splat(-kA * kA), d[3]);
  points[0] = hn::MulAdd(d[0], product, hn::MulAdd(d[2], sum, d[4]));
  points[1] = hn::MulAdd(odd_a, Splat(kA), even_a);
  points[2] = hn::MulAdd(odd_a, Splat(-kA), even_a);
  points[3] = hn::MulAdd(odd_b, Splat(kB), even_b);
  points[4] = hn::MulAdd(odd_b, Splat(-kB), even_b);
  points[5] = hn::MulAdd(d[1], product, hn::MulAdd(d[3], sum, d[5]));
}

// Along one axis: output i is the sum of each product times the i-th power of its point.
HWY_INLINE void FromPoints(const Vector (&m)[kIn], Vector (&out)[kOut]) {
  const Vector even_a = m[1] + m[2];
  const Vector odd_a = m[1] - m[2];
  const Vector even_b = m[3] + m[4];
  const Vector odd_b = m[3] - m[4];
  out[0] = m[0] + even_a + even_b;
  out[1] = hn::MulAdd(odd_a, Splat(kA), odd_b * Splat(kB));
  out[2] = hn::MulAdd(even_a, Splat(kA * kA), even_b * Splat(kB * kB));
  out[3] = hn::MulAdd(odd_a, Splat(kA * kA * kA), hn::MulAdd(odd_b, Splat(kB * kB * kB), m[5]));
}

// Its transpose: the polynomial with these coefficients, at each point.
HWY_INLINE void Evaluate(const Vector (&y)[kOut], Vector (&points)[kIn]) {
  const Vector even_a = hn::MulAdd(y[2], Splat(kA * kA), y[0]);
  const Vector odd_a = hn::MulAdd(y[3], Splat(kA * kA), y[1]);
  const Vector even_b = hn::MulAdd(y[2], Splat(kB * kB), y[0]);
  const Vector odd_b = hn::MulAdd(y[3], Splat(kB * kB), y[1]);
  points[0] = y[0];
  points[1] = hn::MulAdd(odd_a, Splat(kA), even_a);
  points[2] = hn::MulAdd(odd_a, Splat(-kA), even_a);
  points[3] = hn::MulAdd(odd_b, Splat(kB), even_b);
  points[4] = hn::MulAdd(odd_b, Splat(-kB), even_b);
  points[5] = y[3];
}

}  // namespace

void WinogradInput(const float* const* pixels, int64_t channels, float* points,
                   int64_t point_stride) {
  // No hardware prefetcher follows 36 short runs, so it fetches those of the next tile but one.
  const int64_t ahead = int64_t{2} * kOut * channels;
  for (int64_t c = 0; c < channels; c += kLanes) {
    Vector rows[kIn][kIn];
    Vector line[kIn];
    for (int y = 0; y < kIn; ++y) {
      SKIFF_UNROLLED(int x = 0; x < kIn; ++x) line[x] = LoadVector(pixels[y * kIn + x] + c);
      if (c * sizeof(float) % kAlignment == 0) {
        SKIFF_UNROLLED(int x = kIn - kOut; x < kIn; ++x)
        __builtin_prefetch(pixels[y * kIn + x] + ahead + c, /*write=*/0, /*into L2=*/2);
      }
      ToPoints(line, rows[y]);
    }
    for (int x = 0; x < kIn; ++x) {
      SKIFF_UNROLLED(int y = 0; y < kIn; ++y) line[y] = rows[y][x];
      Vector column[kIn];
      ToPoints(line, column);
      SKIFF_UNROLLED(int y = 0; y < kIn; ++y) {
        StoreVector(column[y], points + (y * kIn + x) * point_stride + c);
      }
    }
  }
}

void WinogradOutput(const float* points, int64_t point_stride, const WinogradTile& tile) {
  const Epilogue epilogue = tile.epilogue;
  const bool finishes = epilogue.finishes_in_registers();
  const Finisher finish(epilogue);
  const int64_t channels = tile.channels;
  const int64_t columns = tile.columns;
  for (int64_t c = 0; c < channels; c += kLanes) {
    Vector halfway[kIn][kOut];
    Vector line[kIn];
    for (int x = 0; x < kIn; ++x) {
      SKIFF_UNROLLED(int y = 0; y < kIn; ++y) {
        line[y] = LoadVector(points + (y * kIn + x) * point_stride + c);
      }
      FromPoints(line, halfway[x]);
    }
    const Vector bias = epilogue.bias != nullptr ? LoadVector(epilogue.bias + c) : Splat(0);
    for (int64_t y = 0; y < tile.rows; ++y) {
      SKIFF_UNROLLED(int x = 0; x < kIn; ++x) line[x] = halfway[x][y];
      Vector sums[kOut];
      FromPoints(line, sums);
      const int64_t at = y * tile.row_stride + c;
      SKIFF_UNROLLED(int x = 0; x < kOut; ++x) {
        sums[x] += bias;
        if (epilogue.residual != nullptr && x < columns) {
          sums[x] += LoadVector(epilogue.residual + at + x * channels);
        }
      }
      finish(sums);
      SKIFF_UNROLLED(int x = 0; x < kOut; ++x) {
        if (x < columns) StoreUpTo(sums[x], channels - c, tile.out + at + x * channels);
      }
    }
  }
  if (!finishes) epilogue.FinishStored(tile.rows, columns * channels, tile.out, tile.row_stride);
}

void WinogradOutputGrad(const float* const* pixels, int64_t channels, float* points,
                        int64_t point_stride) {
  for (int64_t c = 0; c < channels; c += kLanes) {
    Vector rows[kOut][kIn];
    Vector line[kOut];
    for (int y = 0; y < kOut; ++y) {
      SKIFF_UNROLLED(int x = 0; x < kOut; ++x) line[x] = LoadVector(pixels[y * kOut + x] + c);
      Evaluate(line, rows[y]);
    }
    for (int x = 0; x < kIn; ++x) {
      SKIFF_UNROLLED(int y = 0; y < kOut; ++y) line[y] = rows[y][x];
      Vector column[kIn];
      Evaluate(line, column);
      SKIFF_UNROLLED(int y = 0; y < kIn; ++y) {
        StoreVector(column[y], points + (y * kIn + x) * point_stride + c);
      }
    }
  }
}

}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::phi::simd {

HWY_EXPORT(WinogradInput);
HWY_EXPORT(WinogradOutput);
HWY_EXPORT(WinogradOutputGrad);

void WinogradInput(const float* const* pixels, int64_t channels, float* points,
                   int64_t point_stride) {
  HWY_DYNAMIC_DISPATCH(WinogradInput)(pixels, channels, points, point_stride);
}

void WinogradOutput(const float* points, int64_t point_stride, const WinogradTile& tile) {
  HWY_DYNAMIC_DISPATCH(WinogradOutput)(points, point_stride, tile);
}

void WinogradOutputGrad(const float* const* pixels, int64_t channels, float* points,
                        int64_t point_stride) {
  HWY_DYNAMIC_DISPATCH(WinogradOutputGrad)(pixels, channels, points, point_stride);
}

}  // namespace skiff::phi::simd
#endif
