// A 3x3 convolution as 36 products, one for each point of Winograd's transform, with a row for each
// 4x4 tile of the output. Tiles go through in batches whose transforms stay in the cache.

#include <algorithm>
#include <array>
#include <numeric>

#include "skiff/phi/backends/cpu/cpu_info.h"
#include "skiff/phi/kernels/cpu/fused/conv_algorithms.h"
#include "skiff/phi/kernels/cpu/simd/outer_products.h"
#include "skiff/phi/kernels/cpu/simd/winograd.h"
#include "skiff/phi/kernels/funcs/packed_gemm.h"

namespace skiff::phi::fused {
namespace {

constexpr int64_t kIn = simd::kWinogradInputs;
constexpr int64_t kOut = simd::kWinogradOutputs;
constexpr int64_t kPoints = simd::kWinogradPoints;
constexpr int64_t kMostBatchTiles = 8 * simd::kRowMultiple;
constexpr int64_t kLineFloats = kAlignment / sizeof(float);

// An odd number of cache lines, so that a tile's 36 points do not fall in few sets of the cache.
int64_t PointStride(int64_t floats) { return (CeilDiv(floats, kLineFloats) | 1) * kLineFloats; }

// Three taps as a polynomial, evaluated at each point and divided by that point's distances to the
// others.
inline std::array<double, kIn> TapsAtPoints(double g0, double g1, double g2) {
  constexpr double kA = simd::kWinogradA;
  constexpr double kB = simd::kWinogradB;
  const auto at = [&](double point, double other) {
    return (g0 + (g1 + g2 * point) * point) *
           (0.5 / (point * point * (point * point - other * other)));
  };
  return {g0 * (1 / (kA * kA * kB * kB)), at(kA, kB), at(-kA, kB), at(kB, kA), at(-kB, kA), g2};
}

void FilterAtPoints(const float* g, float* points, int64_t stride) {
  const std::array rows = {TapsAtPoints(g[0], g[1], g[2]), TapsAtPoints(g[3], g[4], g[5]),
                           TapsAtPoints(g[6], g[7], g[8])};
  for (int64_t x = 0; x < kIn; ++x) {
    const auto column = TapsAtPoints(rows[0][x], rows[1][x], rows[2][x]);
#pragma GCC unroll 6
    for (int64_t y = 0; y < kIn; ++y)
      points[(y * kIn + x) * stride] = static_cast<float>(column[y]);
  }
}

// The transpose of FilterAtPoints.
void FilterFromPoints(const float* points, int64_t stride, float* g) {
  const std::array weights = {TapsAtPoints(1, 0, 0), TapsAtPoints(0, 1, 0), TapsAtPoints(0, 0, 1)};
  std::array<std::array<double, kIn>, 3> rows{};
  for (int64_t y = 0; y < kIn; ++y) {
    for (int64_t x = 0; x < kIn; ++x) {
      const double point = points[(y * kIn + x) * stride];
#pragma GCC unroll 3
      for (int tap = 0; tap < 3; ++tap) rows[tap][x] += weights[tap][y] * point;
    }
  }
  for (const auto& row : rows) {
    for (const auto& weight : weights) {
      *g++ = static_cast<float>(std::inner_product(row.begin(), row.end(), weight.begin(), 0.0));
    }
  }
}

void Pack(const CPUContext& dev_ctx, const DenseTensor& filter, int /*groups*/,
          DenseTensor* packed) {
  const int64_t n = filter.dims()[0];
  const int64_t k = filter.dims()[1];
  const int64_t size = funcs::PackedSize(k, n);
  float* to = ReservePacked(dev_ctx, kPoints * size, packed);
  ScratchGuard scratch(dev_ctx);
  // The filters of a few input channels, as one matrix for each point. Training does this each
  // step.
  constexpr int64_t kChannelsAtOnce = 8;
  const int64_t stride = PointStride(kChannelsAtOnce * n);
  auto* points = scratch.Alloc<float>(kPoints * stride);
  for (int64_t first = 0; first < k; first += kChannelsAtOnce) {
    const int64_t channels = std::min(kChannelsAtOnce, k - first);
    for (int64_t channel = 0; channel < channels; ++channel) {
      for (int64_t j = 0; j < n; ++j) {
        FilterAtPoints(filter.data<float>() + (j * k + first + channel) * 9,
                       points + channel * n + j, stride);
      }
    }
    for (int64_t point = 0; point < kPoints; ++point) {
      funcs::PackRows({points + point * stride, n}, first, channels, k, n, to + point * size);
    }
  }
}

// For each point, a matrix with a row for each tile of a batch.
struct PointMatrices {
  PointMatrices(int64_t tiles, int64_t channels)
      : row_stride(RoundUp(channels, kLineFloats)), point_stride(PointStride(tiles * row_stride)) {}

  int64_t size() const { return kPoints * point_stride; }

  int64_t row_stride;
  int64_t point_stride;
};

class Tiles {
 public:
  explicit Tiles(const ConvGeometry& conv)
      : conv_(conv),
        down_(CeilDiv(conv.height().output, kOut)),
        across_(CeilDiv(conv.width().output, kOut)) {}

  int64_t count() const { return conv_.batch * down_ * across_; }

  std::array<const float*, kPoints> Inputs(int64_t tile, const float* input,
                                           const float* zeros) const {
    const WindowAxis& height = conv_.height();
    const WindowAxis& width = conv_.width();
    const auto [image, top, left] = Locate(tile);
    std::array<const float*, kPoints> pixels;
    for (int64_t i = 0; i < kIn; ++i) {
      const int64_t y = top + i - height.pad_before;
      for (int64_t j = 0; j < kIn; ++j) {
        const int64_t x = left + j - width.pad_before;
        const bool inside = y >= 0 && y < height.input && x >= 0 && x < width.input;
        pixels[i * kIn + j] =
            inside ? input + ((image * height.input + y) * width.input + x) * conv_.in_channels
                   : zeros;
      }
    }
    return pixels;
  }

  simd::WinogradTile Outputs(int64_t tile, float* out, const simd::Epilogue& epilogue) const {
    const int64_t height = conv_.height().output;
    const int64_t width = conv_.width().output;
    const auto [image, top, left] = Locate(tile);
    const int64_t at = ((image * height + top) * width + left) * conv_.out_channels;
    return {std::min(kOut, height - top), std::min(kOut, width - left),
            conv_.out_channels,           out + at,
            width * conv_.out_channels,   EpilogueAt(epilogue, at, 0)};
  }

  std::array<const float*, kOut * kOut> OutputGrads(int64_t tile, const float* out_grad,
                                                    const float* zeros) const {
    const int64_t height = conv_.height().output;
    const int64_t width = conv_.width().output;
    const auto [image, top, left] = Locate(tile);
    std::array<const float*, kOut * kOut> pixels;
    for (int64_t i = 0; i < kOut * kOut; ++i) {
      const int64_t y = top + i / kOut;
      const int64_t x = left + i % kOut;
      pixels[i] = y < height && x < width
                      ? out_grad + ((image * height + y) * width + x) * conv_.out_channels
                      : zeros;
    }
    return pixels;
  }

 private:
  // The image, and the row and column of the tile's first output.
  std::array<int64_t, 3> Locate(int64_t tile) const {
    return {tile / across_ / down_, tile / across_ % down_ * kOut, tile % across_ * kOut};
  }

  const ConvGeometry& conv_;
  int64_t down_;
  int64_t across_;
};

// As many tiles as keep their transforms in the second-level cache, beside the filters if those
// fit.
int64_t BatchTiles(const ConvGeometry& conv) {
  const int64_t tile_bytes =
      kPoints * (conv.in_channels + conv.out_channels) * int64_t{sizeof(float)};
  return std::min(RoundUp(CeilDiv(L2CacheBytes() / 2, tile_bytes), simd::kRowMultiple),
                  kMostBatchTiles);
}

void Run(const CPUContext& dev_ctx, const ConvGeometry& conv, const float* input,
         const float* packed, float* out, const simd::Epilogue& epilogue) {
  const Tiles tiles(conv);
  if (tiles.count() == 0) return;
  const int64_t k = conv.in_channels;
  const int64_t n = conv.out_channels;
  const int64_t threads = dev_ctx.threads();
  // With batches enough to go round, each thread takes whole ones, and their transforms stay in its
  // own cache. Otherwise all threads share each phase, and each reads only its part of the filters.
  const int64_t most = BatchTiles(conv);
  const bool whole_batches = tiles.count() >= 4 * threads * most;
  const int64_t batch = simd::EvenShare(
      tiles.count(), whole_batches ? most : std::min(threads * most, kMostBatchTiles));
  const int64_t packed_size = funcs::PackedSize(k, n);
  const int64_t panels = simd::PanelsFor(n).count();
  const PointMatrices inputs(batch, k);
  const PointMatrices sums(batch, n);
  const int64_t share = inputs.size() + sums.size();

  ScratchGuard scratch(dev_ctx);
  auto* shares = scratch.Alloc<float>(share * (whole_batches ? threads : 1));
  auto* zeros = scratch.Alloc<float>(inputs.row_stride);
  std::fill_n(zeros, inputs.row_stride, 0.0F);

  const auto run_batch = [&](int64_t first, float* points, const auto& for_each) {
    const int64_t count = std::min(batch, tiles.count() - first);
    float* products = points + inputs.size();
    for_each(count, kPoints * k, [&](int64_t i) {
      simd::WinogradInput(tiles.Inputs(first + i, input, zeros).data(), k,
                          points + i * inputs.row_stride, inputs.point_stride);
    });
    for_each(kPoints, count * n * k / 8, [&](int64_t point) {
      std::array<const float*, kMostBatchTiles> rows;
      for (int64_t i = 0; i < count; ++i)
        rows[i] = points + point * inputs.point_stride + i * inputs.row_stride;
      simd::MultiplyBlock({rows.data(),
                           count,
                           1,
                           k,
                           packed + point * packed_size,
                           n,
                           0,
                           panels,
                           products + point * sums.point_stride,
                           sums.row_stride,
                           {}});
    });
    for_each(count, kPoints * n, [&](int64_t i) {
      simd::WinogradOutput(products + i * sums.row_stride, sums.point_stride,
                           tiles.Outputs(first + i, out, epilogue));
    });
  };
  const auto alone = [](int64_t count, int64_t /*cost*/, const auto& body) {
    for (int64_t i = 0; i < count; ++i) body(i);
  };
  const auto together = [&](int64_t count, int64_t cost, const auto& body) {
    dev_ctx.ParallelFor(count, cost, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) body(i);
    });
  };

  const int64_t batches = CeilDiv(tiles.count(), batch);
  if (!whole_batches) {
    for (int64_t i = 0; i < batches; ++i) run_batch(i * batch, shares, together);
    return;
  }
  dev_ctx.ParallelFor(batches, share, [&](int64_t begin, int64_t end, int worker) {
    for (int64_t i = begin; i < end; ++i) run_batch(i * batch, shares + worker * share, alone);
  });
}

}  // namespace

const ConvAlgorithm kWinogradConv = {.pack = Pack, .run = Run};

// The gradient of each point's filters adds up one outer product for each tile. Batches go in turn,
// and the threads share each, so that the order of the additions is fixed.
void WinogradFilterGradient(const CPUContext& dev_ctx, const ConvGeometry& conv, const float* input,
                            const float* out_grad, float* filter_grad) {
  constexpr int64_t kFewestTiles = 64;  // To pay for transforming the filters.
  const Tiles tiles(conv);
  if (tiles.count() < kFewestTiles)
    return FilterGradient(dev_ctx, conv, input, out_grad, filter_grad);
  const int64_t k = conv.in_channels;
  const int64_t n = conv.out_channels;
  // Each batch goes through all the sums, so the more there are, the larger it must be.
  const int64_t batch = simd::EvenShare(
      tiles.count(),
      std::clamp(2 * std::min(k, n), std::min(BatchTiles(conv), simd::kMostOuterProducts),
                 simd::kMostOuterProducts));
  const PointMatrices inputs(batch, k);
  const PointMatrices grads(batch, n);
  const int64_t sum_stride = PointStride(k * n);
  ScratchGuard scratch(dev_ctx);
  auto* input_points = scratch.Alloc<float>(inputs.size());
  auto* grad_points = scratch.Alloc<float>(grads.size());
  auto* sums = scratch.Alloc<float>(kPoints * sum_stride);
  auto* zeros = scratch.Alloc<float>(std::max(k, n));
  std::fill_n(zeros, std::max(k, n), 0.0F);

  for (int64_t first = 0; first < tiles.count(); first += batch) {
    const int64_t count = std::min(batch, tiles.count() - first);
    dev_ctx.ParallelFor(count, kPoints * (k + n), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        simd::WinogradInput(tiles.Inputs(first + i, input, zeros).data(), k,
                            input_points + i * inputs.row_stride, inputs.point_stride);
        simd::WinogradOutputGrad(tiles.OutputGrads(first + i, out_grad, zeros).data(), n,
                                 grad_points + i * grads.row_stride, grads.point_stride);
      }
    });
    dev_ctx.ParallelFor(kPoints, count * n * k / 8, [&](int64_t begin, int64_t end) {
      std::array<const float*, simd::kMostOuterProducts> rows;
      for (int64_t point = begin; point < end; ++point) {
        for (int64_t i = 0; i < count; ++i) {
          rows[i] = input_points + point * inputs.point_stride + i * inputs.row_stride;
        }
        simd::AddOuterProducts({rows.data(), count, /*segments=*/1, k, /*depthwise=*/false,
                                grad_points + point * grads.point_stride, grads.row_stride, 0, n,
                                sums + point * sum_stride, n, /*accumulate=*/first > 0});
      }
    });
  }
  dev_ctx.ParallelFor(k * n, 4 * kPoints, [&](int64_t begin, int64_t end) {
    for (int64_t pair = begin; pair < end; ++pair) {
      FilterFromPoints(sums + pair, sum_stride, filter_grad + (pair % n * k + pair / n) * 9);
    }
  });
}

}  // namespace skiff::phi::fused
