#include <algorithm>

#include "skiff/phi/kernels/cpu/fused/conv_algorithms.h"
#include "skiff/phi/kernels/cpu/simd/depthwise.h"

namespace skiff::phi::fused {
namespace {

void Pack(const CPUContext& dev_ctx, const DenseTensor& filter, int groups, DenseTensor* packed) {
  const int64_t lanes = simd::DepthwiseLanes();
  const int64_t taps = filter.dims().Product(2, 4);
  const int64_t size = RoundUp(groups, lanes) * taps;
  float* to = ReservePacked(dev_ctx, size, packed);
  std::fill_n(to, size, 0.0F);
  const float* from = filter.data<float>();
  for (int64_t c = 0; c < groups; ++c) {
    for (int64_t tap = 0; tap < taps; ++tap)
      to[(c / lanes * taps + tap) * lanes + c % lanes] = *from++;
  }
}

void RunBand(const ConvBand& band) {
  const ConvGeometry& conv = band.conv;
  for (int64_t y = band.first; y < band.last; ++y) {
    const int64_t at = (y - band.first) * OutputRowSize(conv);
    simd::ConvolveDepthwise({conv.height(), conv.width(), conv.in_channels, y, band.input,
                             band.packed, band.out + at, EpilogueAt(band.epilogue, at, 0)});
  }
}

}  // namespace

const ConvAlgorithm kDepthwiseConv = {.pack = Pack, .run_band = RunBand};

}  // namespace skiff::phi::fused
