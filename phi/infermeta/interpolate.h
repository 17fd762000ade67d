#pragma once

#include <array>
#include <cstdint>
#include <vector>

#pragma GCC visibility push(default)
namespace skiff::phi {

enum class InterpolationMethod { kNearest, kLinear, kBilinear, kTrilinear, kBicubic };

// The factor for the depth, the height and the width: 0 where `scale` gives none. It has one number
// for all of the `axes` spatial axes, or one for each.
std::array<float, 3> ScalesByRole(const std::vector<float>& scale, int axes);

// How many pixels a sample blends along one axis.
constexpr int TapCount(InterpolationMethod method) {
  if (method == InterpolationMethod::kNearest) return 1;
  return method == InterpolationMethod::kBicubic ? 4 : 2;
}

// Whether a blend measures from the centres of pixels, and not from their corners.
constexpr bool SamplesAtCentres(InterpolationMethod method, bool align_corners, int align_mode) {
  return !align_corners && (align_mode == 0 || method == InterpolationMethod::kBicubic);
}

// The distance in the input between samples. `scale` is 0 unless it decides.
inline float SampleStep(int64_t input, int64_t output, float scale, bool align_corners) {
  if (output == 1) return 0;
  if (align_corners) return static_cast<float>(input - 1) / static_cast<float>(output - 1);
  if (scale > 0) return static_cast<float>(1.0 / scale);
  return static_cast<float>(input) / static_cast<float>(output);
}

}  // namespace skiff::phi
#pragma GCC visibility pop
