#include "skiff/phi/kernels/cpu/simd/pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/pool.cc"
#include "hwy/foreach_target.h"
#include "skiff/phi/kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {
namespace {

template <bool kMaximum>
HWY_INLINE Vector Identity() {
  return Splat(kMaximum ? kLowestMaximum : 0);
}

template <bool kMaximum>
HWY_INLINE Vector Combine(Vector a, Vector b) {
  return kMaximum ? hn::Max(a, b) : a + b;
}

// Folds kRows rows into `out`, or starts it with them.
template <bool kMaximum, int kRows, bool kStart>
HWY_INLINE void FoldRows(const float* x, int64_t stride, int64_t width, float* out) {
  for (int64_t i = 0; i < width; i += kLanes) {
    Vector rows = Identity<kMaximum>();
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) rows = Combine<kMaximum>(rows, LoadVector(x + r * stride + i));
    StoreVector(kStart ? rows : Combine<kMaximum>(LoadVector(out + i), rows), out + i);
  }
}

// Four rows at a time, so that `out` is seldom read; the odd ones come first.
template <bool kMaximum>
void ReduceRowsTo(const float* x, int64_t rows, int64_t stride, int64_t width, float* out) {
  const int64_t odd = rows % 4;
  if (odd == 0) FoldRows<kMaximum, 0, true>(x, stride, width, out);
  if (odd == 1) FoldRows<kMaximum, 1, true>(x, stride, width, out);
  if (odd == 2) FoldRows<kMaximum, 2, true>(x, stride, width, out);
  if (odd == 3) FoldRows<kMaximum, 3, true>(x, stride, width, out);
  for (int64_t r = odd; r < rows; r += 4) {
    FoldRows<kMaximum, 4, false>(x + r * stride, stride, width, out);
  }
}

template <bool kMaximum>
void PoolColumnsTo(const float* row, int64_t channels, const PoolSpan* spans, int64_t count,
                   int64_t height, float* out) {
  const float* const out_end = out + count * channels;
  for (const PoolSpan* span = spans; span < spans + count; ++span, out += channels) {
    const int64_t first = span->begin * channels;
    const int64_t last = span->end * channels;
    const Vector scale = Splat(1 / (static_cast<float>(height) * static_cast<float>(span->size)));
    for (int64_t c = 0; c < channels; c += kLanes) {
      Vector result = Identity<kMaximum>();
      for (int64_t pixel = first; pixel < last; pixel += channels) {
        result = Combine<kMaximum>(result, LoadVector(row + c + pixel));
      }
      // Lanes beyond this pixel's channels fall on later pixels, which then overwrite them.
      StoreUpTo(kMaximum ? result : result * scale, out_end - (out + c), out + c);
    }
  }
}

void ReduceRows(bool maximum, const float* x, int64_t rows, int64_t stride, int64_t width,
                float* out) {
  (maximum ? ReduceRowsTo<true> : ReduceRowsTo<false>)(x, rows, stride, width, out);
}

void PoolColumns(bool maximum, const float* row, int64_t channels, const PoolSpan* spans,
                 int64_t count, int64_t height, float* out) {
  (maximum ? PoolColumnsTo<true> : PoolColumnsTo<false>)(row, channels, spans, count, height, out);
}

void SpreadMaxima(const PooledRow& pooled, const float* maxima, const float* image,
                  int64_t row_size, float* image_grad) {
  const auto [grads, channels, rows, columns, overwrites] = pooled;
  int64_t pixel = 0;
  for (const PoolSpan span : columns) {
    for (int64_t c = 0; c < channels; c += kLanes) {
      const Vector maximum = LoadVector(maxima + pixel + c);
      Vector unspent = LoadVector(grads + pixel + c);
      for (int64_t y = rows.begin; y < rows.end; ++y) {
        for (int64_t x = span.begin; x < span.end; ++x) {
          const int64_t at = y * row_size + x * channels + c;
          const auto is_maximum = LoadVector(image + at) == maximum;
          const Vector before = overwrites ? Splat(0) : LoadVector(image_grad + at);
          StoreUpTo(before + hn::IfThenElseZero(is_maximum, unspent), channels - c,
                    image_grad + at);
          unspent = hn::IfThenZeroElse(is_maximum, unspent);
        }
      }
    }
    pixel += channels;
  }
}

void SpreadAverages(const PooledRow& pooled, float* row_grad) {
  auto [grads, channels, rows, columns, overwrites] = pooled;
  for (const PoolSpan span : columns) {
    const Vector share = Splat(1 / (static_cast<float>(rows.size) * static_cast<float>(span.size)));
    for (int64_t x = span.begin; x < span.end; ++x) {
      float* to = row_grad + x * channels;
      for (int64_t c = 0; c < channels; c += kLanes) {
        const Vector before = overwrites ? Splat(0) : LoadVector(to + c);
        StoreUpTo(hn::MulAdd(LoadVector(grads + c), share, before), channels - c, to + c);
      }
    }
    grads += channels;
  }
}

}  // namespace
}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::phi::simd {

HWY_EXPORT(ReduceRows);
HWY_EXPORT(PoolColumns);
HWY_EXPORT(SpreadMaxima);
HWY_EXPORT(SpreadAverages);

void ReduceRows(bool maximum, const float* x, int64_t rows, int64_t stride, int64_t width,
                float* out) {
  HWY_DYNAMIC_DISPATCH(ReduceRows)(maximum, x, rows, stride, width, out);
}

void PoolColumns(bool maximum, const float* row, int64_t channels, const PoolSpan* spans,
                 int64_t count, int64_t height, float* out) {
  HWY_DYNAMIC_DISPATCH(PoolColumns)(maximum, row, channels, spans, count, height, out);
}

void SpreadMaxima(const PooledRow& pooled, const float* maxima, const float* image,
                  int64_t row_size, float* image_grad) {
  HWY_DYNAMIC_DISPATCH(SpreadMaxima)(pooled, maxima, image, row_size, image_grad);
}

void SpreadAverages(const PooledRow& pooled, float* row_grad) {
  HWY_DYNAMIC_DISPATCH(SpreadAverages)(pooled, row_grad);
}

}  // namespace skiff::phi::simd
#endif
