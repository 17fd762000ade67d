#include "skiff/phi/kernels/cpu/fused/conv_algorithms.h"

namespace skiff::phi::fused {
namespace {

void RunBand(const ConvBand& band) {
  const int64_t channels = band.conv.in_channels;
  const int64_t width = band.conv.width().input;
  const int64_t plane = band.conv.height().input * width;
  const int64_t pixels = (band.last - band.first) * width;
  const float* __restrict from = band.input.data + band.first * width;
  float* __restrict to = band.out;
  if (channels == 3) {  // A picture. With a fixed count, the compiler makes this vector code.
    for (int64_t i = 0; i < pixels; ++i) {
      to[3 * i] = from[i];
      to[3 * i + 1] = from[plane + i];
      to[3 * i + 2] = from[2 * plane + i];
    }
    return;
  }
  for (int64_t c = 0; c < channels; ++c) {
    for (int64_t i = 0; i < pixels; ++i) to[i * channels + c] = from[c * plane + i];
  }
}

}  // namespace

const ConvAlgorithm kInterleaveChannels = {.run_band = RunBand};

}  // namespace skiff::phi::fused
