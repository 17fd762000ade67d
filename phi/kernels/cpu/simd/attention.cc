#include "skiff/phi/kernels/cpu/simd/attention.h"

#include "skiff/phi/kernels/cpu/simd/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/attention.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h, which includes this file again for each instruction set.
#include "skiff/phi/kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {
namespace {

// Keys are transposed in squares of this side, since shuffles within 128 bits are cheap everywhere.
constexpr int64_t kSide = std::min<int64_t>(kLanes, 4);

// Makes columns of kSide rows. Only the first `features` elements of each are stored.
HWY_INLINE void TransposeRows(const float* const (&rows)[kSide], int64_t features, float scale,
                              float* to, int64_t to_stride) {
#if HWY_TARGET == HWY_SCALAR
  for (int64_t i = 0; i < features; ++i) to[i * to_stride] = rows[0][i] * scale;
#else
  const hn::FixedTag<float, kSide> d;
  for (int64_t i = 0; i < features; i += kSide, to += kSide * to_stride) {
    const auto load = [&](int row)
                          HWY_ATTR { return hn::LoadU(d, rows[row] + i) * hn::Set(d, scale); };
    const auto low_even = hn::InterleaveLower(d, load(0), load(2));
    const auto low_odd = hn::InterleaveLower(d, load(1), load(3));
    const auto high_even = hn::InterleaveUpper(d, load(0), load(2));
    const auto high_odd = hn::InterleaveUpper(d, load(1), load(3));
    hn::StoreU(hn::InterleaveLower(d, low_even, low_odd), d, to);
    if (i + 1 == features) break;
    hn::StoreU(hn::InterleaveUpper(d, low_even, low_odd), d, to + to_stride);
    if (i + 2 == features) break;
    hn::StoreU(hn::InterleaveLower(d, high_even, high_odd), d, to + 2 * to_stride);
    if (i + 3 == features) break;
    hn::StoreU(hn::InterleaveUpper(d, high_even, high_odd), d, to + 3 * to_stride);
  }
#endif
}

void PackKeys(const float* keys, int64_t stride, int64_t count, int64_t features, float scale,
              float* packed) {
  const Panels panels = PanelsFor(count);
  for (int64_t panel = 0, end = panels.count(); panel < end; ++panel) {
    const int64_t start = panels.start(panel);
    const int64_t width = panels.width(panel);
    for (int64_t column = 0; column < width; column += kSide) {
      // The padding repeats the last key. Its products are never stored.
      const float* rows[kSide];
      for (int64_t i = 0; i < kSide; ++i) {
        rows[i] = keys + std::min(start + column + i, count - 1) * stride;
      }
      TransposeRows(rows, features, scale, packed + start * features + column, width);
    }
  }
}

void PackValues(const float* values, int64_t stride, int64_t count, int64_t features,
                float* packed) {
  const Panels panels = PanelsFor(features);
  for (int64_t panel = 0, end = panels.count(); panel < end; ++panel) {
    const int64_t start = panels.start(panel);
    const int64_t width = panels.width(panel);
    for (int64_t column = start; column < start + width; column += kLanes) {
      const auto in_row = hn::FirstN(kFloats, std::min(features - column, kLanes));
      float* to = packed + start * count + (column - start);
      for (int64_t row = 0; row < count; ++row, to += width) {
        StoreVector(hn::IfThenElseZero(in_row, LoadVector(values + row * stride + column)), to);
      }
    }
  }
}

void DivideRows(float scale, const float* divisors, int64_t rows, int64_t columns, float* x,
                int64_t stride) {
  // What follows a row is another thread's, so not even a load may reach it.
  const int64_t whole = columns / kLanes * kLanes;
  for (int64_t row = 0; row < rows; ++row, x += stride) {
    const float factor = scale / divisors[row];
    for (int64_t i = 0; i < whole; i += kLanes)
      StoreVector(LoadVector(x + i) * Splat(factor), x + i);
    for (int64_t i = whole; i < columns; ++i) x[i] *= factor;
  }
}

}  // namespace
}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::phi::simd {

HWY_EXPORT(PackKeys);
HWY_EXPORT(PackValues);
HWY_EXPORT(DivideRows);

void PackKeys(const float* keys, int64_t stride, int64_t count, int64_t features, float scale,
              float* packed) {
  HWY_DYNAMIC_DISPATCH(PackKeys)(keys, stride, count, features, scale, packed);
}

void PackValues(const float* values, int64_t stride, int64_t count, int64_t features,
                float* packed) {
  HWY_DYNAMIC_DISPATCH(PackValues)(values, stride, count, features, packed);
}

void DivideRows(float scale, const float* divisors, int64_t rows, int64_t columns, float* x,
                int64_t stride) {
  HWY_DYNAMIC_DISPATCH(DivideRows)(scale, divisors, rows, columns, x, stride);
}

}  // namespace skiff::phi::simd
#endif
