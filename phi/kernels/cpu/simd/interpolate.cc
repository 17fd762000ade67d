#include "skiff/phi/kernels/cpu/simd/interpolate.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/interpolate.cc"
#include "hwy/foreach_target.h"
#include "skiff/phi/kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {
namespace {

// Works in whole vectors even for one channel: lanes beyond a pixel's channels fall on later
// pixels, which then overwrite them.
template <bool kBlend>
HWY_INLINE void ResamplePixels(const float* row, int64_t channels, const SampleTaps* samples,
                               int64_t count, float* out) {
  const float* const out_end = out + count * channels;
  for (const SampleTaps* sample = samples; sample < samples + count; ++sample, out += channels) {
    const float* left = row + sample->index[0] * channels;
    const float* right = row + sample->index[1] * channels;
    const Vector left_weight = Splat(sample->weight[0]);
    const Vector right_weight = Splat(sample->weight[1]);
    for (int64_t c = 0; c < channels; c += kLanes) {
      Vector pixel = LoadVector(left + c);
      if (kBlend) pixel = hn::MulAdd(LoadVector(right + c), right_weight, pixel * left_weight);
      StoreUpTo(pixel, out_end - (out + c), out + c);
    }
  }
}

void PickPixels(const float* row, int64_t channels, const SampleTaps* samples, int64_t count,
                float* out) {
  ResamplePixels<false>(row, channels, samples, count, out);
}

void BlendPixels(const float* row, int64_t channels, const SampleTaps* samples, int64_t count,
                 float* out) {
  ResamplePixels<true>(row, channels, samples, count, out);
}

void BlendRows(const float* a, float a_weight, const float* b, float b_weight, int64_t size,
               float* out) {
  for (int64_t i = 0; i < size; i += kLanes) {
    const Vector part = LoadVector(a + i) * Splat(a_weight);
    StoreUpTo(hn::MulAdd(LoadVector(b + i), Splat(b_weight), part), size - i, out + i);
  }
}

}  // namespace
}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::phi::simd {

HWY_EXPORT(PickPixels);
HWY_EXPORT(BlendPixels);
HWY_EXPORT(BlendRows);

void PickPixels(const float* row, int64_t channels, const SampleTaps* samples, int64_t count,
                float* out) {
  HWY_DYNAMIC_DISPATCH(PickPixels)(row, channels, samples, count, out);
}

void BlendPixels(const float* row, int64_t channels, const SampleTaps* samples, int64_t count,
                 float* out) {
  HWY_DYNAMIC_DISPATCH(BlendPixels)(row, channels, samples, count, out);
}

void BlendRows(const float* a, float a_weight, const float* b, float b_weight, int64_t size,
               float* out) {
  HWY_DYNAMIC_DISPATCH(BlendRows)(a, a_weight, b, b_weight, size, out);
}

}  // namespace skiff::phi::simd
#endif
