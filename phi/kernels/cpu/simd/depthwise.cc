#include "skiff/phi/kernels/cpu/simd/depthwise.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/depthwise.cc"
#include "hwy/foreach_target.h"
#include "skiff/phi/kernels/cpu/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {
namespace {

// Neighbouring outputs that are summed together: enough to keep two FMA units of latency 4 busy,
// and with five weights and an input, just within 16 registers.
constexpr int kPixels = 8;

// kPixels outputs from `x` on, in every channel.
struct Tile {
  int64_t x;
  int64_t first_tap_row;  // The filter's rows that lie inside the image.
  int64_t last_tap_row;
  int64_t first_line;  // The offset of the input row under the first of them.
};

// Adds one row of the filter, which is kWidth wide. Each input is loaded once and used for all the
// outputs that see it. Only columns [first, last) of the tile's inputs exist, if kAtBorder.
template <int kWidth, int kStride, bool kAtBorder>
HWY_INLINE void AddFilterRow(const float* image, int64_t at, int64_t channels, const float* filter,
                             int64_t first, int64_t last, Vector (&sums)[kPixels]) {
  Vector weights[kWidth];
  SKIFF_UNROLLED(int tap = 0; tap < kWidth; ++tap) weights[tap] = LoadVector(filter + tap * kLanes);
  SKIFF_UNROLLED(int column = 0; column < (kPixels - 1) * kStride + kWidth;
                 ++column, at += channels) {
    if (kAtBorder && column >= last) break;
    if (kAtBorder && column < kWidth - 1 && column < first) continue;
    const Vector input = LoadVector(image + at);
    SKIFF_UNROLLED(int tap = 0; tap < kWidth; ++tap) {
      const int pixel = (column - tap) / kStride;
      if (column >= tap && (column - tap) % kStride == 0 && pixel < kPixels) {
        sums[pixel] = hn::MulAdd(input, weights[tap], sums[pixel]);
      }
    }
  }
}

// The same for any width, stride, dilation and padding.
HWY_INLINE void AddAnyFilterRow(const WindowAxis& width, const float* image, int64_t at,
                                int64_t channels, const float* filter, int64_t first, int64_t last,
                                Vector (&sums)[kPixels]) {
  for (int64_t tap = 0; tap < width.kernel; ++tap) {
    const Vector weight = LoadVector(filter + tap * kLanes);
    SKIFF_UNROLLED(int pixel = 0; pixel < kPixels; ++pixel) {
      const int64_t column = pixel * width.stride + tap * width.dilation;
      if (column < first || column >= last) continue;
      sums[pixel] = hn::MulAdd(LoadVector(image + (at + column * channels)), weight, sums[pixel]);
    }
  }
}

// A kWidth of 0 stands for any.
template <int kWidth, int kStride, bool kAtBorder>
HWY_NOINLINE void RunTile(const DepthwiseRow& row, const Tile& tile) {
  const WindowAxis width = row.width;
  const Epilogue epilogue = row.epilogue;
  const bool finishes = epilogue.finishes_in_registers();
  const int64_t channels = row.channels;
  const int64_t pixels = kAtBorder ? std::min<int64_t>(kPixels, width.output - tile.x) : kPixels;
  const int64_t left = width.Position(tile.x, 0);
  const int64_t row_step = row.height.dilation * row.image.row_size;
  const int64_t ring_size = row.image.count * row.image.row_size;
  const int64_t filter_size = row.height.kernel * width.kernel * kLanes;
  const int64_t tap_rows = tile.last_tap_row - tile.first_tap_row;
  const float* image = row.image.data;
  const float* filters = row.packed + tile.first_tap_row * width.kernel * kLanes;
  float* out = row.out + tile.x * channels;

  for (int64_t c = 0; c < channels; c += kLanes, filters += filter_size) {
    Vector sums[kPixels];
    const Vector bias = epilogue.bias != nullptr ? LoadVector(epilogue.bias + c) : Splat(0);
    SKIFF_UNROLLED(Vector & sum : sums) sum = bias;
    if (epilogue.residual != nullptr) {
      SKIFF_UNROLLED(int pixel = 0; pixel < kPixels; ++pixel) {
        if (pixel >= pixels) break;
        sums[pixel] += LoadVector(epilogue.residual + (tile.x + pixel) * channels + c);
      }
    }
    int64_t line = tile.first_line;
    for (int64_t i = 0; i < tap_rows; ++i, line += row_step) {
      if (line >= ring_size) line -= ring_size;
      const int64_t at = line + left * channels + c;
      const float* filter = filters + i * width.kernel * kLanes;
      if constexpr (kWidth == 0) {
        AddAnyFilterRow(width, image, at, channels, filter, -left, width.input - left, sums);
      } else {
        AddFilterRow<kWidth, kStride, kAtBorder>(image, at, channels, filter, -left,
                                                 width.input - left, sums);
      }
    }
    if (finishes) FinishInRegisters(epilogue, sums);
    float* to = out + c;
    if (HWY_LIKELY(c + kLanes <= channels)) {
      SKIFF_UNROLLED(int pixel = 0; pixel < kPixels; ++pixel, to += channels) {
        if (pixel < pixels) StoreVector(sums[pixel], to);
      }
    } else {
      SKIFF_UNROLLED(int pixel = 0; pixel < kPixels; ++pixel, to += channels) {
        if (pixel < pixels) StoreFewer(kFloats, sums[pixel], channels - c, to);
      }
    }
  }
}

template <int kWidth, int kStride>
void RunRow(const DepthwiseRow& row) {
  const WindowAxis& height = row.height;
  const WindowAxis& width = row.width;
  const int64_t top = height.Position(row.y, 0);
  Tile tile{
      0, CeilDiv(std::max<int64_t>(-top, 0), height.dilation),
      std::min(CeilDiv(std::max<int64_t>(height.input - top, 0), height.dilation), height.kernel),
      0};
  if (tile.first_tap_row < tile.last_tap_row) {
    tile.first_line = row.image.Offset(height.Position(row.y, tile.first_tap_row));
  }
  for (; tile.x < width.output; tile.x += kPixels) {
    const bool inside = kWidth != 0 && tile.x + kPixels <= width.output &&
                        width.Position(tile.x, 0) >= 0 &&
                        width.Position(tile.x + kPixels - 1, kWidth - 1) < width.input;
    inside ? RunTile<kWidth, kStride, kWidth == 0>(row, tile)
           : RunTile<kWidth, kStride, true>(row, tile);
  }
}

}  // namespace

int64_t DepthwiseLanes() { return kLanes; }

void ConvolveDepthwise(const DepthwiseRow& row) {
  const WindowAxis& width = row.width;
  const bool usual = width.dilation == 1 && width.stride <= 2 && width.pad_before < width.kernel;
  if (usual && width.kernel == 3) {
    width.stride == 1 ? RunRow<3, 1>(row) : RunRow<3, 2>(row);
  } else if (usual && width.kernel == 5) {
    width.stride == 1 ? RunRow<5, 1>(row) : RunRow<5, 2>(row);
  } else {
    RunRow<0, 0>(row);
  }
  if (!row.epilogue.finishes_in_registers()) {
    row.epilogue.FinishStored(1, width.output * row.channels, row.out, 0);
  }
}

}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::phi::simd {

HWY_EXPORT(DepthwiseLanes);
HWY_EXPORT(ConvolveDepthwise);

int64_t DepthwiseLanes() { return HWY_DYNAMIC_DISPATCH(DepthwiseLanes)(); }
void ConvolveDepthwise(const DepthwiseRow& row) { HWY_DYNAMIC_DISPATCH(ConvolveDepthwise)(row); }

}  // namespace skiff::phi::simd
#endif
