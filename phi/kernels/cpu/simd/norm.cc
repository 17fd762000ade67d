#include "skiff/phi/kernels/cpu/simd/norm.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/norm.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h, which includes this file again for each instruction set.
#include "skiff/phi/kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {
namespace {

struct Sums {
  double values = 0;
  double squares = 0;
};

// The sums of x - origin and of its square. Lanes hand over to doubles after each block, so the
// rounding error does not grow with the row.
HWY_INLINE Sums SumAround(float origin, const float* x, int64_t size) {
  constexpr int64_t kBlock = 2048;
  const Vector shift = Splat(origin);
  Sums sums;
  for (int64_t i = 0; i < size;) {
    const int64_t end = std::min(size, i + kBlock);
    Vector values[2] = {Splat(0), Splat(0)};  // Two chains hide the latency of an addition.
    Vector squares[2] = {Splat(0), Splat(0)};
    for (; i + 2 * kLanes <= end; i += 2 * kLanes) {
      for (int chain = 0; chain < 2; ++chain) {
        const Vector v = LoadVector(x + i + chain * kLanes) - shift;
        values[chain] = values[chain] + v;
        squares[chain] = hn::MulAdd(v, v, squares[chain]);
      }
    }
    for (; i < end; i += kLanes) {
      const Vector v = hn::IfThenElseZero(hn::FirstN(kFloats, end - i), LoadVector(x + i) - shift);
      values[0] = values[0] + v;
      squares[0] = hn::MulAdd(v, v, squares[0]);
    }
    sums.values += hn::GetLane(hn::SumOfLanes(kFloats, values[0] + values[1]));
    sums.squares += hn::GetLane(hn::SumOfLanes(kFloats, squares[0] + squares[1]));
  }
  return sums;
}

// The first pass estimates the mean. The second sums around it, and also finds what it missed.
Moments RowMoments(const float* x, int64_t size) {
  const double share = 1.0 / size;
  const auto estimate = static_cast<float>(SumAround(0, x, size).values * share);
  const Sums sums = SumAround(estimate, x, size);
  const double missed = sums.values * share;
  return {estimate + missed, std::max(sums.squares * share - missed * missed, 0.0)};
}

Moments NormalizeRow(const float* x, int64_t size, const float* scale, const float* bias,
                     float epsilon, float* out) {
  const Moments moments = RowMoments(x, size);
  const auto mean = static_cast<float>(moments.mean);
  const float factor = 1 / std::sqrt(static_cast<float>(moments.variance) + epsilon);
  const Vector correction = Splat(static_cast<float>(mean - moments.mean) * factor);
  for (int64_t i = 0; i < size; i += kLanes) {
    Vector v = hn::MulAdd(LoadVector(x + i) - Splat(mean), Splat(factor), correction);
    if (scale != nullptr) v = v * LoadVector(scale + i);
    if (bias != nullptr) v = v + LoadVector(bias + i);
    StoreUpTo(v, size - i, out + i);
  }
  return moments;
}

}  // namespace
}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::phi::simd {

HWY_EXPORT(RowMoments);
HWY_EXPORT(NormalizeRow);

Moments RowMoments(const float* x, int64_t size) {
  return HWY_DYNAMIC_DISPATCH(RowMoments)(x, size);
}

Moments NormalizeRow(const float* x, int64_t size, const float* scale, const float* bias,
                     float epsilon, float* out) {
  return HWY_DYNAMIC_DISPATCH(NormalizeRow)(x, size, scale, bias, epsilon, out);
}

}  // namespace skiff::phi::simd
#endif
