#include "skiff/phi/kernels/cpu/simd/channels.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/channels.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h, which includes this file once for each instruction set.
#include "skiff/phi/kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {
namespace {

// The rows that are added up in registers. Memory is then read almost in order, however many the
// channels are, and the totals are seldom touched.
constexpr int kRowsAtOnce = 8;

template <int kRows>
HWY_INLINE void AddRows(Centred<float> a, Centred<float> b, int64_t first, int64_t channels,
                        float* sums, float* products) {
  for (int64_t c = 0; c < channels; c += kLanes) {
    const Vector a_origin = LoadVector(a.origin + c);
    const Vector b_origin = LoadVector(b.origin + c);
    Vector sum = Splat(0);
    Vector product = Splat(0);
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      const int64_t at = (first + row) * channels + c;
      const Vector term = LoadVector(a.data + at) - a_origin;
      sum += term;
      product = hn::MulAdd(term, LoadVector(b.data + at) - b_origin, product);
    }
    StoreVector(LoadVector(sums + c) + sum, sums + c);
    StoreVector(LoadVector(products + c) + product, products + c);
  }
}

void SumColumns(Centred<float> a, Centred<float> b, int64_t rows, int64_t channels, float* sums,
                float* products) {
  for (int64_t c = 0; c < channels; c += kLanes) {
    StoreVector(Splat(0), sums + c);
    StoreVector(Splat(0), products + c);
  }
  int64_t row = 0;
  for (; row + kRowsAtOnce <= rows; row += kRowsAtOnce) {
    AddRows<kRowsAtOnce>(a, b, row, channels, sums, products);
  }
  for (; row < rows; ++row) AddRows<1>(a, b, row, channels, sums, products);
}

// Lanes hand over to a double after each few terms, so the error does not grow with the length.
double SumProducts(const float* a, const float* b, float origin, int64_t count) {
  constexpr int64_t kBlock = 16 * kLanes;
  const int64_t whole = count / kLanes * kLanes;
  double total = 0;
  for (int64_t first = 0; first < whole; first += kBlock) {
    Vector sum = Splat(0);
    for (int64_t i = first; i < std::min(whole, first + kBlock); i += kLanes) {
      sum = hn::MulAdd(LoadVector(a + i), LoadVector(b + i) - Splat(origin), sum);
    }
    total += hn::GetLane(hn::SumOfLanes(kFloats, sum));
  }
  for (int64_t i = whole; i < count; ++i) total += a[i] * (b[i] - origin);
  return total;
}

template <bool kHasAddend>
void MapRows(const ChannelMap<float> map, int64_t first, int64_t last, int64_t channels,
             float* out) {
  for (int64_t row = first * channels; row < last * channels; row += channels) {
    for (int64_t c = 0; c < channels; c += kLanes) {
      const Vector x = LoadVector(map.x.data + row + c) - LoadVector(map.x.origin + c);
      Vector y = hn::MulAdd(x, LoadVector(map.factor + c), LoadVector(map.shift + c));
      if (kHasAddend) y = hn::MulAdd(LoadVector(map.addend + row + c), LoadVector(map.gain + c), y);
      StoreUpTo(y, channels - c, out + row + c);
    }
  }
}

void MapColumns(const ChannelMap<float>& map, int64_t first, int64_t last, int64_t channels,
                float* out) {
  (map.addend != nullptr ? MapRows<true> : MapRows<false>)(map, first, last, channels, out);
}

}  // namespace
}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::phi::simd {

HWY_EXPORT(SumColumns);
HWY_EXPORT(SumProducts);
HWY_EXPORT(MapColumns);

void SumColumns(Centred<float> a, Centred<float> b, int64_t rows, int64_t channels, float* sums,
                float* products) {
  HWY_DYNAMIC_DISPATCH(SumColumns)(a, b, rows, channels, sums, products);
}

double SumProducts(const float* a, const float* b, float origin, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(SumProducts)(a, b, origin, count);
}

void MapColumns(const ChannelMap<float>& map, int64_t first, int64_t last, int64_t channels,
                float* out) {
  HWY_DYNAMIC_DISPATCH(MapColumns)(map, first, last, channels, out);
}

}  // namespace skiff::phi::simd
#endif
