#include "skiff/phi/kernels/cpu/simd/sum.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/sum.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h, which includes this file once for each instruction set.
#include "skiff/phi/kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {
namespace {

constexpr int64_t kTerms = 32;

// Up to kTerms vectors that lie `stride` apart, in two chains to hide the latency of adding.
HWY_INLINE Vector AddVectors(const float* x, int64_t count, int64_t stride) {
  count = HWY_MIN(count, kTerms);
  Vector even = Splat(0);
  Vector odd = count % 2 == 0 ? even : LoadVector(x + (count - 1) * stride);
  for (int64_t i = 1; i < count; i += 2) {
    even = even + LoadVector(x + (i - 1) * stride);
    odd = odd + LoadVector(x + i * stride);
  }
  return even + odd;
}

}  // namespace

double SumAll(const float* x, int64_t count) {
  double sum = 0;
  const int64_t vectors = count / kLanes;
  for (int64_t i = 0; i < vectors; i += kTerms) {
    sum += hn::GetLane(hn::SumOfLanes(kFloats, AddVectors(x + i * kLanes, vectors - i, kLanes)));
  }
  for (int64_t i = vectors * kLanes; i < count; ++i) sum += x[i];
  return sum;
}

double DotAll(const float* x, const float* y, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count;) {
    const int64_t end = HWY_MIN(count, i + kTerms * kLanes);
    Vector partial = Splat(0);
    for (; i < end; i += kLanes) {
      const Vector product = LoadVector(x + i) * LoadVector(y + i);
      partial =
          partial + hn::IfThenElseZero(hn::FirstN(kFloats, HWY_MIN(end - i, kLanes)), product);
    }
    sum += hn::GetLane(hn::SumOfLanes(kFloats, partial));
  }
  return sum;
}

void AddAllColumns(const float* x, int64_t rows, int64_t columns, double* sums) {
  HWY_ALIGN float partial[kLanes];
  for (int64_t i = 0; i < rows; i += kTerms) {
    for (int64_t j = 0; j < columns; j += kLanes) {
      StoreVector(AddVectors(x + i * columns + j, rows - i, columns), partial);
      for (int64_t k = 0; k < HWY_MIN(kLanes, columns - j); ++k) sums[j + k] += partial[k];
    }
  }
}

}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::phi::simd {

HWY_EXPORT(SumAll);
HWY_EXPORT(DotAll);
HWY_EXPORT(AddAllColumns);

double Sum(const float* x, int64_t count) { return HWY_DYNAMIC_DISPATCH(SumAll)(x, count); }

double Dot(const float* x, const float* y, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(DotAll)(x, y, count);
}

void AddColumns(const float* x, int64_t rows, int64_t columns, double* sums) {
  HWY_DYNAMIC_DISPATCH(AddAllColumns)(x, rows, columns, sums);
}

}  // namespace skiff::phi::simd
#endif
