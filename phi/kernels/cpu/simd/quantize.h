#pragma once

#include <cstdint>

namespace skiff::phi::simd {

struct Quantization {
  float greatest_level;
  // Clip to the scale and round halves away from zero; or else round halves to even and clip to
  // [-greatest_level - 1, greatest_level].
  bool clips_first;
  bool dequantize;  // Turn each level back into the value that it stands for.
};

// What multiplies a value to give its level. As in Paddle, a scale of 0 counts as 1e-6.
inline float LevelsPerUnit(float greatest_level, float scale) {
  return greatest_level * (1 / (scale <= 1e-30F ? scale + 1e-6F : scale));
}

// `out` may be `x`. Each step rounds exactly as Paddle's does, since the last bit of a product can
// decide a whole level.
void Quantize(const Quantization& how, float scale, const float* x, int64_t count, float* out);

}  // namespace skiff::phi::simd
