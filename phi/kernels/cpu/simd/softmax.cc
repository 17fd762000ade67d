#include "skiff/phi/kernels/cpu/simd/softmax.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/softmax.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h, which includes this file again for each instruction set.
#include "skiff/phi/kernels/cpu/simd/math-inl.h"
#include "skiff/phi/kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector ShiftedExp(Vector x, Vector largest) {
  return Decay(AtLeast(x - largest, Splat(kLowestShiftedLogit)), kLog2E);
}

HWY_INLINE Vector LargestLane(Vector v) {
#if HWY_TARGET == HWY_EMU128
  // Its MaxOfLanes starts from the lowest finite number, and so never gives minus infinity.
  v = hn::Max(v, hn::Reverse2(kFloats, v));
  return hn::Max(v, hn::Reverse(kFloats, v));
#else
  return hn::MaxOfLanes(kFloats, v);
#endif
}

// A row's last vector, which may be partial, stays in a register through all of its passes.
struct RowPowers {
  int64_t last;  // Where that vector starts.
  Vector tail;
  Vector sum;  // In every lane.
};

// exp(x - max(x)). All but the last vector is stored.
HWY_INLINE RowPowers Exponentiate(const float* x, int64_t size, float* out) {
  const int64_t last = (size - 1) / kLanes * kLanes;
  const auto in_row = hn::FirstN(kFloats, size - last);
  Vector tail =
      hn::IfThenElse(in_row, LoadVector(x + last), Splat(-std::numeric_limits<float>::infinity()));

  Vector largest = tail;
  for (int64_t i = 0; i < last; i += kLanes) largest = hn::Max(largest, LoadVector(x + i));
  largest = LargestLane(largest);

  tail = hn::IfThenElseZero(in_row, ShiftedExp(tail, largest));
  Vector sum = tail;
  for (int64_t i = 0; i < last; i += kLanes) {
    const Vector power = ShiftedExp(LoadVector(x + i), largest);
    sum = sum + power;
    StoreVector(power, out + i);
  }
  return {last, tail, hn::SumOfLanes(kFloats, sum)};
}

HWY_INLINE void SoftmaxRow(const float* x, int64_t size, float* out) {
  const auto [last, tail, sum] = Exponentiate(x, size, out);
  const Vector factor = Splat(1) / sum;
  for (int64_t i = 0; i < last; i += kLanes) StoreVector(LoadVector(out + i) * factor, out + i);
  StoreUpTo(tail * factor, size - last, out + last);
}

void ExponentiateRows(float* x, int64_t rows, int64_t size, float* sums) {
  for (int64_t row = 0; row < rows; ++row, x += size) {
    const auto [last, tail, sum] = Exponentiate(x, size, x);
    StoreUpTo(tail, size - last, x + last);
    sums[row] = hn::GetLane(sum);
  }
}

void SoftmaxRows(const float* x, int64_t rows, int64_t size, float* out) {
#if HWY_TARGET != HWY_SCALAR
  // Foreground against background: a vector holds several rows, each a pair of neighbouring lanes.
  if (size == 2) {
    for (int64_t i = 0; i < 2 * rows; i += kLanes) {
      const Vector v = LoadVector(x + i);
      const Vector power = ShiftedExp(v, hn::Max(v, hn::Reverse2(kFloats, v)));
      StoreUpTo(power / (power + hn::Reverse2(kFloats, power)), 2 * rows - i, out + i);
    }
    return;
  }
#endif
  for (int64_t row = 0; row < rows * size; row += size) SoftmaxRow(x + row, size, out + row);
}

void SoftmaxColumns(const float* x, int64_t columns, int64_t size, int64_t stride, float* out) {
  for (int64_t first = 0; first < columns; first += kLanes) {
    const int64_t end = first + size * stride;
    const int64_t count = columns - first;
    Vector largest = LoadVector(x + first);
    for (int64_t i = first; i < end; i += stride) largest = hn::Max(largest, LoadVector(x + i));

    Vector sum = Splat(0);
    for (int64_t i = first; i < end; i += stride) {
      const Vector power = ShiftedExp(LoadVector(x + i), largest);
      sum = sum + power;
      StoreUpTo(power, count, out + i);
    }

    const Vector factor = Splat(1) / sum;
    for (int64_t i = first; i < end; i += stride) {
      StoreUpTo(LoadVector(out + i) * factor, count, out + i);
    }
  }
}

}  // namespace
}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::phi::simd {

HWY_EXPORT(SoftmaxRows);
HWY_EXPORT(SoftmaxColumns);
HWY_EXPORT(ExponentiateRows);

void ExponentiateRows(float* x, int64_t rows, int64_t size, float* sums) {
  HWY_DYNAMIC_DISPATCH(ExponentiateRows)(x, rows, size, sums);
}

void SoftmaxRows(const float* x, int64_t rows, int64_t size, float* out) {
  HWY_DYNAMIC_DISPATCH(SoftmaxRows)(x, rows, size, out);
}

void SoftmaxColumns(const float* x, int64_t columns, int64_t size, int64_t stride, float* out) {
  HWY_DYNAMIC_DISPATCH(SoftmaxColumns)(x, columns, size, stride, out);
}

}  // namespace skiff::phi::simd
#endif
