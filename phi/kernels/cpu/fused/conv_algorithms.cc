#include "skiff/phi/kernels/cpu/fused/conv_algorithms.h"

#include <algorithm>

namespace skiff::phi::fused {

const ConvAlgorithm& ChooseAlgorithm(const DDim& filter, int groups,
                                     const std::vector<int>& strides,
                                     const std::vector<int>& dilations) {
  if (IsDepthwise(filter, groups)) return kDepthwiseConv;
  return SuitsWinograd(filter, groups, strides, dilations) ? kWinogradConv : kGemmConv;
}

simd::ImageRows InputRows(const ConvGeometry& conv, const float* input, int64_t image) {
  const int64_t row_size = conv.width().input * conv.in_channels;
  return {input + image * conv.height().input * row_size, row_size, conv.height().input};
}

int64_t ConvAlgorithm::BandScratch(const ConvGeometry& conv) const {
  return band_scratch == nullptr ? 0 : RoundUp(band_scratch(conv), kAlignment);
}

void ConvAlgorithm::Run(const CPUContext& dev_ctx, const ConvGeometry& conv, const float* input,
                        const float* packed, float* out, const simd::Epilogue& epilogue) const {
  if (run != nullptr) return run(dev_ctx, conv, input, packed, out, epilogue);
  const int64_t height = conv.height().output;
  const int64_t row_size = OutputRowSize(conv);
  const int64_t share = BandScratch(conv);
  ScratchGuard scratch(dev_ctx);
  auto* shares = scratch.Alloc<std::byte>(MultiplyDims(share, dev_ctx.threads()));
  dev_ctx.ParallelFor(conv.batch * height, row_size * conv.height().kernel,
                      [&](int64_t row, int64_t end, int worker) {
                        while (row < end) {
                          const int64_t first = row % height;
                          const int64_t last = std::min(height, first + end - row);
                          run_band({conv, InputRows(conv, input, row / height), packed, first, last,
                                    out + row * row_size, EpilogueAt(epilogue, row * row_size, 0),
                                    shares + worker * share});
                          row += last - first;
                        }
                      });
}

}  // namespace skiff::phi::fused
