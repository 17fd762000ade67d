// The ways to compute a two-dimensional float convolution on channels-last memory. Each has its own
// packed form of the filter [out_channels, in_channels / groups, height, width].
#pragma once

#include "skiff/phi/infermeta/conv.h"
#include "skiff/phi/kernels/cpu/fused/fused_output.h"

namespace skiff::phi::fused {

struct ConvAlgorithm {
  void (*pack)(const CPUContext& dev_ctx, const DenseTensor& filter, int groups,
               DenseTensor* packed);
  void (*run)(const CPUContext& dev_ctx, const ConvGeometry& conv, const float* input,
              const float* packed, float* out, const simd::Epilogue& epilogue);
};

// Any convolution, as a product whose rows point into the input.
extern const ConvAlgorithm kGemmConv;
// A 3x3 filter at stride 1, in a quarter of the multiplications.
extern const ConvAlgorithm kWinogradConv;
// One filter for each channel.
extern const ConvAlgorithm kDepthwiseConv;

}  // namespace skiff::phi::fused
