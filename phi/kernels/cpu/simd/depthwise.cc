#include "skiff/phi/kernels/cpu/simd/depthwise.h"

#include <algorithm>

#include "skiff/phi/core/allocator.h"
#include "skiff/phi/core/budget.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/depthwise.cc"
#include "hwy/foreach_target.h"
#include "skiff/phi/kernels/cpu/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {
namespace {

// The outputs that are summed together: enough to keep two FMA units of latency 4 busy, and with
// five weights and an input, just within 16 registers. A kWidth of 0 stands for any filter.
template <int kFilterWidth, int kFilterStride, int kChannelVectors = 1>
struct Shape {
  static constexpr int kWidth = kFilterWidth;
  static constexpr int kStride = kFilterStride;
  static constexpr int kVectors = kChannelVectors;
  static constexpr int kPixels = kVectors == 1 ? 8 : 5;
  static constexpr int64_t kChannels = kVectors * kLanes;
  static constexpr bool kTakesWholeLines = kChannels * sizeof(float) >= kAlignment;
};

// What the tiles of one output row share.
struct Line {
  Finisher finish;
  int64_t first_tap_row;  // The filter's rows that lie inside the image.
  int64_t tap_rows;
  int64_t first_offset = 0;  // Of the input row under the first of them.
  // A tile reads dozens of short runs far apart, which no hardware prefetcher follows. So it
  // fetches its share of the next row's input, in order, and so many cache lines for each step of
  // channels.
  const char* ahead = nullptr;
  int64_t lines_ahead = 0;
};

// Adds one row of the filter. Each input is loaded once and used for all the outputs that see it.
// Only columns [first, last) of the tile's inputs exist, if kAtBorder.
template <typename S, bool kAtBorder, bool kFetches>
HWY_INLINE void AddFilterRow(const float* image, int64_t at, int64_t channels, const float* filter,
                             int64_t first, int64_t last, Vector (&sums)[S::kPixels]) {
  Vector weights[S::kWidth];
  SKIFF_UNROLLED(int tap = 0; tap < S::kWidth; ++tap)
  weights[tap] = LoadVector(filter + tap * kLanes);
  SKIFF_UNROLLED(int column = 0; column < (S::kPixels - 1) * S::kStride + S::kWidth;
                 ++column, at += channels) {
    if (kAtBorder && column >= last) break;
    if (kAtBorder && column < S::kWidth - 1 && column < first) continue;
    if (kFetches) __builtin_prefetch(image + at + S::kChannels);
    const Vector input = LoadVector(image + at);
    SKIFF_UNROLLED(int tap = 0; tap < S::kWidth; ++tap) {
      const int pixel = (column - tap) / S::kStride;
      if (column >= tap && (column - tap) % S::kStride == 0 && pixel < S::kPixels) {
        Accumulate(input, weights[tap], sums[pixel]);
      }
    }
  }
}

// The same for any width, stride, dilation and padding.
template <int kPixels>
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

// The tiles that start at pixels [x, end), in every channel.
template <typename S, bool kAtBorder>
HWY_NOINLINE void RunTiles(const DepthwiseRow& row, const Line& line, int64_t x, int64_t end) {
  const WindowAxis& width = row.width;
  const int64_t filter_row = (S::kWidth != 0 ? S::kWidth : width.kernel) * kLanes;
  const int64_t channels = row.channels;
  const int64_t row_step = row.height.dilation * row.image.row_size;
  const int64_t ring_size = row.image.count * row.image.row_size;
  const int64_t filter_size = row.height.kernel * filter_row;
  const int64_t lines_ahead = line.lines_ahead;
  const float* image = row.image.data;
  float* out = row.out;
  const float* bias = row.epilogue.bias;
  const float* residual = row.epilogue.residual;
  const char* ahead =
      line.ahead + x / S::kPixels * CeilDiv(channels, S::kChannels) * lines_ahead * kAlignment;

  for (; x < end; x += S::kPixels) {
    const int64_t pixels = kAtBorder ? std::min<int64_t>(S::kPixels, width.output - x) : S::kPixels;
    const int64_t left = width.Position(x, 0);
    const int64_t right = width.input - left;
    const float* filters = row.packed + line.first_tap_row * filter_row;
    for (int64_t c = 0; c < channels; c += S::kChannels, filters += S::kVectors * filter_size) {
      for (int64_t i = 0; i < lines_ahead; ++i, ahead += kAlignment) {
        __builtin_prefetch(ahead, /*write=*/0, /*into L2=*/2);
      }
      Vector sums[S::kVectors][S::kPixels];
      SKIFF_UNROLLED(int v = 0; v < S::kVectors; ++v) {
        const Vector start = bias != nullptr ? LoadVector(bias + c + v * kLanes) : Splat(0);
        SKIFF_UNROLLED(Vector & sum : sums[v]) sum = start;
        if (residual == nullptr) continue;
        const float* from = residual + x * channels + c + v * kLanes;
        SKIFF_UNROLLED(int pixel = 0; pixel < S::kPixels; ++pixel, from += channels) {
          if (pixel < pixels) sums[v][pixel] += LoadVector(from);
        }
      }
      int64_t offset = line.first_offset;
      const float* filter = filters;
      for (int64_t i = line.tap_rows; i > 0; --i, offset += row_step, filter += filter_row) {
        if (offset >= ring_size) offset -= ring_size;
        const int64_t at = offset + left * channels + c;
        if constexpr (S::kWidth == 0) {
          AddAnyFilterRow(width, image, at, channels, filter, -left, right, sums[0]);
        } else {
          constexpr bool kFetches = S::kWidth == 5 && S::kTakesWholeLines;
          AddFilterRow<S, kAtBorder, kFetches>(image, at, channels, filter, -left, right, sums[0]);
          if constexpr (S::kVectors == 2) {
            AddFilterRow<S, kAtBorder, false>(image, at + kLanes, channels, filter + filter_size,
                                              -left, right, sums[1]);
          }
        }
      }
      SKIFF_UNROLLED(int v = 0; v < S::kVectors; ++v) {
        line.finish(sums[v]);
        float* to = out + x * channels + c + v * kLanes;
        if (S::kVectors > 1 || HWY_LIKELY(c + kLanes <= channels)) {
          SKIFF_UNROLLED(int pixel = 0; pixel < S::kPixels; ++pixel, to += channels) {
            if (pixel < pixels) StoreVector(sums[v][pixel], to);
          }
        } else {
          SKIFF_UNROLLED(int pixel = 0; pixel < S::kPixels; ++pixel, to += channels) {
            if (pixel < pixels) StoreFewer(kFloats, sums[v][pixel], channels - c, to);
          }
        }
      }
    }
  }
}

template <typename S>
void RunRow(const DepthwiseRow& row) {
  const WindowAxis& height = row.height;
  const WindowAxis& width = row.width;
  const int64_t top = height.Position(row.y, 0);
  const int64_t first = CeilDiv(std::max<int64_t>(-top, 0), height.dilation);
  const int64_t last = CeilDiv(std::max<int64_t>(height.input - top, 0), height.dilation);
  Line line{Finisher(row.epilogue), first, std::min(last, height.kernel) - first};
  if (line.tap_rows > 0) line.first_offset = row.image.Offset(height.Position(row.y, first));
  // The rows of a ring were made a moment ago, and are in the cache.
  const int64_t below = height.Position(row.y, height.kernel - 1) + 1;
  if (row.image.count == height.input && below >= 0 && below < height.input) {
    line.ahead = reinterpret_cast<const char*>(row.image[below]);
    line.lines_ahead =
        CeilDiv(std::min<int64_t>(height.stride, 2) * S::kStride * S::kPixels * S::kChannels,
                kAlignment / sizeof(float));
  }
  if constexpr (S::kWidth == 0) {
    CheckInterruption();
    return InterruptionPoll().InRanges(
        width.output, row.channels * height.kernel * width.kernel, S::kPixels,
        [&](int64_t begin, int64_t end) { RunTiles<S, true>(row, line, begin, end); });
  }
  // The windows [first_inside, last_inside) lie within the row, and are whole tiles.
  const int64_t first_inside = width.pad_before > 0 ? S::kPixels : 0;
  const int64_t fitting =
      (width.input + width.pad_before - S::kWidth + S::kStride) / std::max(S::kStride, 1);
  const int64_t last_inside =
      std::max(std::min(fitting, width.output) / S::kPixels * S::kPixels, first_inside);
  if (first_inside > 0) RunTiles<S, true>(row, line, 0, first_inside);
  if (last_inside > first_inside) RunTiles<S, S::kWidth == 0>(row, line, first_inside, last_inside);
  if (last_inside < width.output) RunTiles<S, true>(row, line, last_inside, width.output);
}

// With many channels, the inputs of a tile lie in too few sets of the first-level cache for a line
// to last until its second half is wanted. Where a line is two vectors, such a tile takes both.
template <int kStride>
void RunRowOfFives(const DepthwiseRow& row) {
  if constexpr (2 * sizeof(Vector) == kAlignment) {
    constexpr int64_t kManyChannels = 128;
    if (row.channels >= kManyChannels && row.channels % (2 * kLanes) == 0 && row.width.output > 8) {
      return RunRow<Shape<5, kStride, 2>>(row);
    }
  }
  RunRow<Shape<5, kStride>>(row);
}

}  // namespace

int64_t DepthwiseLanes() { return kLanes; }

void ConvolveDepthwise(const DepthwiseRow& row) {
  const WindowAxis& width = row.width;
  const bool usual = width.dilation == 1 && width.stride <= 2 && width.pad_before < width.kernel;
  if (usual && width.kernel == 3) {
    width.stride == 1 ? RunRow<Shape<3, 1>>(row) : RunRow<Shape<3, 2>>(row);
  } else if (usual && width.kernel == 5) {
    width.stride == 1 ? RunRowOfFives<1>(row) : RunRowOfFives<2>(row);
  } else {
    RunRow<Shape<0, 0>>(row);
  }
  if (!row.epilogue.finishes_in_registers()) {
    row.epilogue.FinishStored(1, width.output * row.channels, row.out, 0);
  }
}

void SpreadDepthwiseRow(const SpreadRow& row) {
  const WindowAxis& width = row.width;
  const int64_t channels = row.channels;
  const int64_t out_step = width.stride * channels;
  InterruptionPoll poll;
  for (int64_t tap = 0; tap < width.kernel; ++tap) {
    const auto [first, count] = FindOverlap(width, tap, width.input, width.output);
    poll.Count(count * channels);
    const float* weights = row.packed + (row.filter_row * width.kernel + tap) * kLanes;
    for (int64_t c = 0; c < channels && count > 0; c += kLanes) {
      const Vector weight = LoadVector(weights + c * row.filter_height * width.kernel);
      const float* from = row.input + first * channels + c;
      float* to = row.out + width.Position(first, tap) * channels + c;
      for (int64_t i = 0; i < count; ++i, from += channels, to += out_step) {
        StoreUpTo(hn::MulAdd(LoadVector(from), weight, LoadVector(to)), channels - c, to);
      }
    }
  }
}

}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::phi::simd {

HWY_EXPORT(DepthwiseLanes);
HWY_EXPORT(ConvolveDepthwise);
HWY_EXPORT(SpreadDepthwiseRow);

int64_t DepthwiseLanes() { return HWY_DYNAMIC_DISPATCH(DepthwiseLanes)(); }
void ConvolveDepthwise(const DepthwiseRow& row) { HWY_DYNAMIC_DISPATCH(ConvolveDepthwise)(row); }
void SpreadDepthwiseRow(const SpreadRow& row) { HWY_DYNAMIC_DISPATCH(SpreadDepthwiseRow)(row); }

}  // namespace skiff::phi::simd
#endif
