// The ways to compute a two-dimensional float convolution on channels-last memory. Each has its own
// packed form of the filter [out_channels, in_channels / groups, height, width].
#pragma once

#include "skiff/phi/infermeta/fused.h"
#include "skiff/phi/kernels/cpu/fused/fused_output.h"
#include "skiff/phi/kernels/cpu/simd/image_rows.h"

namespace skiff::phi::fused {

// Output rows [first, last) of one image, to be made on the calling thread.
struct ConvBand {
  const ConvGeometry& conv;
  simd::ImageRows input;
  const float* packed;
  int64_t first;
  int64_t last;
  float* out;  // Row `first`, as is the epilogue's residual.
  simd::Epilogue epilogue;
  std::byte* scratch;
};

struct ConvAlgorithm {
  void (*pack)(const CPUContext& dev_ctx, const DenseTensor& filter, int groups,
               DenseTensor* packed) = nullptr;
  // The whole batch, on the context's threads. If null, Run shares out bands.
  void (*run)(const CPUContext& dev_ctx, const ConvGeometry& conv, const float* input,
              const float* packed, float* out, const simd::Epilogue& epilogue) = nullptr;
  // Null if it cannot be part of a chain.
  void (*run_band)(const ConvBand& band) = nullptr;
  int64_t (*band_scratch)(const ConvGeometry& conv) = nullptr;  // In bytes; null for none.

  void Run(const CPUContext& dev_ctx, const ConvGeometry& conv, const float* input,
           const float* packed, float* out, const simd::Epilogue& epilogue) const;
  // A whole number of cache lines.
  int64_t BandScratch(const ConvGeometry& conv) const;
};

// Any convolution, as a product whose rows point into the input.
extern const ConvAlgorithm kGemmConv;
// A 3x3 filter at stride 1, in a quarter of the multiplications.
extern const ConvAlgorithm kWinogradConv;
// One filter for each channel.
extern const ConvAlgorithm kDepthwiseConv;
// A transposed convolution whose windows lie side by side, so that each input pixel alone gives a
// block of the output. Its filter is [in_channels, out_channels, height, width].
extern const ConvAlgorithm kBlockConvTranspose;
// No convolution: it turns a row-major image into a channels-last one.
extern const ConvAlgorithm kInterleaveChannels;

// Among those for an ordinary convolution.
const ConvAlgorithm& ChooseAlgorithm(const DDim& filter, int groups,
                                     const std::vector<int>& strides,
                                     const std::vector<int>& dilations);

// Any transposed convolution, as one product for each position within a stride.
void PackPhases(const CPUContext& dev_ctx, const DenseTensor& filter, int groups,
                const std::vector<int>& strides, const std::vector<int>& dilations,
                const std::vector<int>& paddings, PaddingAlgorithm padding, DenseTensor* packed);
void RunPhases(const CPUContext& dev_ctx, const ConvGeometry& conv, const float* input,
               const float* packed, float* out, const simd::Epilogue& epilogue);

// Of an ordinary convolution. The result is row-major.
void FilterGradient(const CPUContext& dev_ctx, const ConvGeometry& conv, const float* input,
                    const float* out_grad, float* filter_grad);
// The same where SuitsWinograd.
void WinogradFilterGradient(const CPUContext& dev_ctx, const ConvGeometry& conv, const float* input,
                            const float* out_grad, float* filter_grad);

// Of one image of the batch.
simd::ImageRows InputRows(const ConvGeometry& conv, const float* input, int64_t image);
inline int64_t OutputRowSize(const ConvGeometry& conv) {
  return conv.width().output * conv.out_channels;
}

}  // namespace skiff::phi::fused
