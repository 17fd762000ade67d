#include "skiff/phi/kernels/cpu/simd/quantize.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/quantize.cc"
#include "hwy/foreach_target.h"
#include "skiff/phi/kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {

// Both the fraction and its double are exact, which adding a half would not be.
HWY_INLINE Vector RoundHalvesAway(Vector x) {
  const Vector whole = hn::Trunc(x);
  const Vector fraction = x - whole;
  return whole + hn::Trunc(fraction + fraction);
}

void Quantize(const Quantization& how, float scale, const float* x, int64_t count, float* out) {
  const auto [greatest, clips_first, dequantize] = how;
  const Vector factor = Splat(LevelsPerUnit(greatest, scale));
  for (int64_t i = 0; i < count; i += kLanes) {
    Vector v = LoadVector(x + i);
    v = clips_first ? RoundHalvesAway(Clip(v, Splat(-scale), Splat(scale)) * factor)
                    : Clip(hn::Round(v * factor), Splat(-greatest - 1), Splat(greatest));
    if (dequantize) v = v * Splat(scale) / Splat(greatest);
    StoreUpTo(v, count - i, out + i);
  }
}

}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::phi::simd {

HWY_EXPORT(Quantize);

void Quantize(const Quantization& how, float scale, const float* x, int64_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(Quantize)(how, scale, x, count, out);
}

}  // namespace skiff::phi::simd
#endif
