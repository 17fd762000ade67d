// Resizing one row of an image whose pixels are `channels` adjacent floats.
#pragma once

#include <cstdint>

namespace skiff::phi::simd {

// The pixels that one sample blends along one axis. A method uses the first one, two or all four.
struct SampleTaps {
  int64_t index[4];
  float weight[4];
};

// Both write `count` pixels, from the first tap of each sample or from the first two.
void PickPixels(const float* row, int64_t channels, const SampleTaps* samples, int64_t count,
                float* out);
void BlendPixels(const float* row, int64_t channels, const SampleTaps* samples, int64_t count,
                 float* out);

// out = a * a_weight + b * b_weight.
void BlendRows(const float* a, float a_weight, const float* b, float b_weight, int64_t size,
               float* out);

}  // namespace skiff::phi::simd
