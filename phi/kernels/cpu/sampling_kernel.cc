#include <algorithm>
#include <cmath>
#include <numeric>

#include "skiff/phi/infermeta/conv.h"
#include "skiff/phi/infermeta/sampling.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/gemm.h"

namespace skiff::phi {
namespace {

// The pixels around one position, found once and then read in every channel. Those outside the
// image are left out, so it is as if surrounded by zeros. A position of NaN is outside.
template <typename T>
class Neighbours {
 public:
  explicit Neighbours(T weight = 1) { taps_[0] = {0, weight}; }

  // Adds an axis, with the pixels on both sides of `position`, or else only that at or before it.
  void AddAxis(T position, int64_t size, int64_t stride, bool blend = true) {
    const T floor = std::floor(position);
    const T fraction = blend ? position - floor : 0;
    const bool has_lower = floor >= 0 && floor < static_cast<T>(size);
    const bool has_upper = blend && floor >= -1 && floor < static_cast<T>(size - 1);
    if (!has_lower && !has_upper) count_ = 0;
    const int previous = count_;
    for (int i = 0; i < previous; ++i) {
      const int64_t offset = taps_[i].offset + static_cast<int64_t>(floor) * stride;
      const Tap upper{offset + stride, taps_[i].weight * fraction};
      taps_[i] = has_lower ? Tap{offset, taps_[i].weight * (1 - fraction)} : upper;
      if (has_lower && has_upper) taps_[count_++] = upper;
    }
  }

  T Blend(const T* channel) const {
    T sum = 0;
    for (int i = 0; i < count_; ++i) sum += channel[taps_[i].offset] * taps_[i].weight;
    return sum;
  }

 private:
  struct Tap {
    int64_t offset;
    T weight;
  };

  std::array<Tap, 8> taps_;
  int count_ = 1;
};

// Neighbouring pixels in all channels would cross the planes of both tensors for every element, so
// a block of positions is located first, and then read one channel at a time.
// out[c * out_stride + i] = channel c of `x` at `locate(i)`, for i in [begin, end).
template <typename T, typename Locate>
void SampleChannels(const T* x, int64_t channels, int64_t x_stride, int64_t begin, int64_t end,
                    const Locate& locate, T* out, int64_t out_stride) {
  constexpr int64_t kBlock = 64;
  std::array<Neighbours<T>, kBlock> block;
  for (int64_t first = begin; first < end; first += kBlock) {
    const int64_t count = std::min(kBlock, end - first);
    for (int64_t i = 0; i < count; ++i) block[i] = locate(first + i);
    for (int64_t c = 0; c < channels; ++c) {
      for (int64_t i = 0; i < count; ++i) {
        out[c * out_stride + first + i] = block[i].Blend(x + c * x_stride);
      }
    }
  }
}

// Pixel `index` of `size`, on the scale from -1 to 1.
double ToGridCoordinate(int64_t index, int64_t size, bool align_corners) {
  const auto doubled = static_cast<double>(2 * index);
  if (!align_corners) return (doubled + 1) / static_cast<double>(size) - 1;
  return doubled / static_cast<double>(size - 1) - 1;
}

template <typename T, typename Context>
void AffineGridKernel(const Context& dev_ctx, const DenseTensor& theta,
                      const IntArray& /*output_shape*/, bool align_corners, DenseTensor* out) {
  const DDim& dims = out->dims();
  const int64_t axes = dims.back();
  const T* matrices = theta.data<T>();
  T* grid = dev_ctx.template Alloc<T>(out);
  dev_ctx.ParallelFor(out->numel() / axes, axes * axes, [&](int64_t begin, int64_t end) {
    for (int64_t point = begin; point < end; ++point) {
      std::array<double, 4> position = {1, 1, 1, 1};
      int64_t rest = point;
      for (int64_t i = 0; i < axes; ++i) {
        position[i] = ToGridCoordinate(rest % dims[axes - i], dims[axes - i], align_corners);
        rest /= dims[axes - i];
      }
      for (int64_t i = 0; i < axes; ++i) {
        const T* row = matrices + (rest * axes + i) * (axes + 1);
        grid[point * axes + i] =
            static_cast<T>(std::inner_product(row, row + axes + 1, position.begin(), 0.0));
      }
    }
  });
}

// Folds `position` into [0, span], as two facing mirrors do.
template <typename T>
T Reflect(T position, T span) {
  if (span == 0) return 0;
  const T period = 2 * span;
  const T within = std::abs(position) - std::floor(std::abs(position) / period) * period;
  return std::min(within, period - within);
}

// From the scale of -1 to 1 to that of pixels.
template <typename T>
T ToPixelPosition(T coordinate, int64_t size, GridPadding padding, bool align_corners) {
  const auto span = static_cast<T>(align_corners ? size - 1 : size);
  const T margin = align_corners ? 0 : T{0.5};
  T position = (coordinate + 1) * (span / 2) - margin;
  if (padding == GridPadding::kZeros) return position;
  if (padding == GridPadding::kReflection) position = Reflect(position + margin, span) - margin;
  return std::min(std::max(position, T{0}), static_cast<T>(size - 1));
}

template <typename T>
T NearestPixel(T position, int64_t size, int axes, bool halves_to_even) {
  if (halves_to_even) return std::nearbyint(position);
  // In volumes, Paddle 2 looks at the bounds before it rounds.
  if (axes == 3 && (position < 0 || position > static_cast<T>(size - 1))) return -1;
  return std::round(position);
}

template <typename T, typename Context>
void GridSampleKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& grid,
                      GridSampleMode mode, GridPadding padding, bool align_corners,
                      bool halves_to_even, DenseTensor* out) {
  const int rank = x.rank();
  const int axes = rank - 2;
  const int64_t channels = x.dims()[1];
  const int64_t points = out->dims().Product(2, rank);
  const DDim strides = Strides(x);
  T* result = dev_ctx.template Alloc<T>(out);

  for (int64_t image = 0; image < x.dims()[0]; ++image) {
    const T* coordinates = grid.data<T>() + image * points * axes;
    const auto locate = [&](int64_t point) {
      Neighbours<T> neighbours;
      for (int i = 0; i < axes; ++i) {
        const int64_t size = x.dims()[rank - 1 - i];
        T position = ToPixelPosition(coordinates[point * axes + i], size, padding, align_corners);
        if (mode == GridSampleMode::kNearest) {
          position = NearestPixel(position, size, axes, halves_to_even);
        }
        neighbours.AddAxis(position, size, strides[rank - 1 - i], mode == GridSampleMode::kLinear);
      }
      return neighbours;
    };
    dev_ctx.ParallelFor(points, channels << axes, [&](int64_t begin, int64_t end) {
      SampleChannels(x.data<T>() + image * strides[0], channels, strides[1], begin, end, locate,
                     result + image * channels * points, points);
    });
  }
}

// Fills [in_channels, taps, windows] with what each tap of one image's windows reads.
template <typename T>
void SampleMovedTaps(const CPUContext& dev_ctx, const ConvGeometry& conv, int deformable_groups,
                     const T* image, const T* offsets, const T* mask, T* columns) {
  const WindowAxis& height = conv.height();
  const WindowAxis& width = conv.width();
  const int64_t taps = height.kernel * width.kernel;
  const int64_t windows = height.output * width.output;
  const int64_t pixels = height.input * width.input;
  const int64_t channels = conv.in_channels / deformable_groups;

  const auto sample = [&](int64_t begin, int64_t end) {
    for (int64_t moved = begin; moved < end; ++moved) {
      const int64_t first_channel = moved / taps * channels;
      const int64_t tap = moved % taps;
      const T* down = offsets + 2 * moved * windows;
      const T* across = down + windows;
      const auto locate = [&](int64_t window) {
        const int64_t row = height.Position(window / width.output, tap / width.kernel);
        const int64_t column = width.Position(window % width.output, tap % width.kernel);
        Neighbours<T> neighbours(mask != nullptr ? mask[moved * windows + window] : 1);
        neighbours.AddAxis(static_cast<T>(row) + down[window], height.input, width.input);
        neighbours.AddAxis(static_cast<T>(column) + across[window], width.input, 1);
        return neighbours;
      };
      SampleChannels(image + first_channel * pixels, channels, pixels, 0, windows, locate,
                     columns + (first_channel * taps + tap) * windows, taps * windows);
    }
  };
  dev_ctx.ParallelFor(deformable_groups * taps, 4 * channels * windows, sample);
}

template <typename T, typename Context>
void DeformableConvKernel(const Context& dev_ctx, const DenseTensor& input,
                          const DenseTensor& offset, const DenseTensor& filter,
                          const DenseTensor* mask, int groups, const std::vector<int>& strides,
                          const std::vector<int>& dilations, const std::vector<int>& paddings,
                          int deformable_groups, DenseTensor* out) {
  const ConvGeometry conv =
      MakeConvGeometry(input, filter, groups, strides, dilations, paddings,
                       PaddingAlgorithm::kExplicit, DataFormat::kChannelsFirst);
  const int64_t windows = out->dims().Product(2, 4);
  const int64_t filter_size = filter.dims().Product(1, 4);
  const int64_t group_outputs = conv.out_channels / groups;
  T* result = dev_ctx.template Alloc<T>(out);
  ScratchGuard scratch(dev_ctx);
  T* columns = scratch.Alloc<T>(MultiplyDims(groups * filter_size, windows));

  for (int64_t image = 0; image < conv.batch; ++image) {
    const auto part = [&](const DenseTensor& x) { return x.data<T>() + image * Strides(x)[0]; };
    SampleMovedTaps(dev_ctx, conv, deformable_groups, part(input), part(offset),
                    mask != nullptr ? part(*mask) : nullptr, columns);
    for (int64_t group = 0; group < groups; ++group) {
      const int64_t first = group * group_outputs;
      funcs::Gemm<T>(dev_ctx, group_outputs, windows, filter_size,
                     {filter.data<T>() + first * filter_size, filter_size},
                     {columns + group * filter_size * windows, windows},
                     result + (image * conv.out_channels + first) * windows, windows);
    }
  }
}

}  // namespace

PD_REGISTER_KERNEL(affine_grid, CPU, ALL_LAYOUT, AffineGridKernel, float, double) {}
PD_REGISTER_KERNEL(grid_sample, CPU, ALL_LAYOUT, GridSampleKernel, float, double) {}
PD_REGISTER_KERNEL(deformable_conv, CPU, ALL_LAYOUT, DeformableConvKernel, float, double) {}

}  // namespace skiff::phi
