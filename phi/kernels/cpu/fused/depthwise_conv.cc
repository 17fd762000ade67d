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

void Run(const CPUContext& dev_ctx, const ConvGeometry& conv, const float* input,
         const float* packed, float* out, const simd::Epilogue& epilogue) {
  const WindowAxis& height = conv.height();
  const WindowAxis& width = conv.width();
  const int64_t image_size = height.input * width.input * conv.in_channels;
  const int64_t row_size = width.output * conv.out_channels;
  dev_ctx.ParallelFor(
      conv.batch * height.output, row_size * height.kernel, [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) {
          simd::ConvolveDepthwise({height, width, conv.in_channels, row % height.output,
                                   input + row / height.output * image_size, packed,
                                   out + row * row_size, EpilogueAt(epilogue, row * row_size, 0)});
        }
      });
}

}  // namespace

const ConvAlgorithm kDepthwiseConv = {Pack, Run};

}  // namespace skiff::phi::fused
