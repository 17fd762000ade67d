// An output row is one product: each input pixel, times one row of the filter, gives a run of
// neighbouring pixels with all their channels.

#include <algorithm>

#include "skiff/phi/kernels/cpu/fused/conv_algorithms.h"
#include "skiff/phi/kernels/funcs/packed_gemm.h"

namespace skiff::phi::fused {
namespace {

// One matrix [in_channels, width * out_channels] for each row of the filter.
void Pack(const CPUContext& dev_ctx, const DenseTensor& filter, int /*groups*/,
          DenseTensor* packed) {
  const DDim& dims = filter.dims();
  const int64_t n = dims[3] * dims[1];
  const int64_t size = funcs::PackedSize(dims[0], n);
  float* to = ReservePacked(dev_ctx, MultiplyDims(dims[2], size), packed);
  ScratchGuard scratch(dev_ctx);
  auto* row = scratch.Alloc<float>(n);
  for (int64_t y = 0; y < dims[2]; ++y) {
    for (int64_t k = 0; k < dims[0]; ++k) {
      for (int64_t j = 0; j < n; ++j) {
        row[j] =
            filter
                .data<float>()[((k * dims[1] + j % dims[1]) * dims[2] + y) * dims[3] + j / dims[1]];
      }
      funcs::PackRows({row, n}, k, 1, dims[0], n, to + y * size);
    }
  }
}

funcs::PackedGemm RowProduct(const ConvGeometry& conv) {
  const int64_t n = conv.width().kernel * conv.out_channels;
  return {.m = conv.width().input, .n = n, .depth = conv.in_channels, .out_stride = n};
}

int64_t BandScratch(const ConvGeometry& conv) {
  const funcs::PackedGemm gemm = RowProduct(conv);
  return gemm.ScratchBytes() + gemm.n * int64_t{sizeof(float)};
}

void RunBand(const ConvBand& band) {
  const ConvGeometry& conv = band.conv;
  const funcs::PackedGemm gemm = RowProduct(conv);
  if (gemm.m == 0) return;
  simd::Epilogue epilogue = band.epilogue;
  if (epilogue.bias != nullptr) {
    auto* bias = reinterpret_cast<float*>(band.scratch + gemm.ScratchBytes());
    for (int64_t j = 0; j < gemm.n; j += conv.out_channels) {
      std::copy_n(epilogue.bias, conv.out_channels, bias + j);
    }
    epilogue.bias = bias;
  }
  const int64_t block = conv.height().kernel;
  const int64_t packed_size = funcs::PackedSize(gemm.depth, gemm.n);
  for (int64_t y = band.first; y < band.last; ++y) {
    const int64_t at = (y - band.first) * OutputRowSize(conv);
    gemm.RunAlone(
        band.scratch, 0,
        {band.packed + y % block * packed_size, band.out + at, EpilogueAt(epilogue, at, 0)},
        [&](const funcs::PackedGemm::Rows& rows) {
          rows.PointAt({band.input[y / block], gemm.depth}, gemm.depth);
        });
  }
}

}  // namespace

const ConvAlgorithm kBlockConvTranspose = {
    .pack = Pack, .run_band = RunBand, .band_scratch = BandScratch};

}  // namespace skiff::phi::fused
