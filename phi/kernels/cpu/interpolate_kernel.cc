// Every method is separable, so a table for each axis says which pixels a sample blends. Positions
// are rounded to float just where Paddle's are: one last bit can change which pixel is nearest.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/interpolate.h"
#include "skiff/phi/infermeta/window.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/cpu/simd/interpolate.h"
#include "skiff/phi/kernels/funcs/gradient.h"
#include "skiff/phi/kernels/funcs/images.h"

namespace skiff::phi {
namespace {

using funcs::ImageStack;
using simd::SampleTaps;

// The pixel at or before `position`. A scale that disagrees with the size can put that anywhere.
int64_t PixelAt(double position, int64_t size) {
  if (position >= static_cast<double>(size)) return size - 1;
  return position > 0 ? static_cast<int64_t>(position) : 0;
}

SampleTaps NearestTaps(double position, int64_t size) { return {{PixelAt(position, size)}, {1}}; }

// Paddle finds the pixel in double but the weights in float, which shows once uint8 is truncated.
SampleTaps LinearTaps(double exact, float position, int64_t size) {
  const int64_t before = PixelAt(exact, size);
  const float fraction =
      std::clamp(position, 0.0F, static_cast<float>(size)) - static_cast<float>(before);
  return {{before, std::min(before + 1, size - 1)}, {1 - fraction, fraction}};
}

// Keys' cubic convolution, at a distance of up to 2.
float CubicWeight(float distance) {
  constexpr float kA = -0.75F;
  if (distance <= 1) return ((kA + 2) * distance - (kA + 3)) * distance * distance + 1;
  return kA * (((distance - 5) * distance + 8) * distance - 4);
}

SampleTaps CubicTaps(float position, int64_t size) {
  SampleTaps taps{};
  for (int i = 0; i < 4; ++i) {
    const double pixel = std::floor(double{position}) + i - 1;
    taps.index[i] = PixelAt(pixel, size);
    taps.weight[i] = CubicWeight(static_cast<float>(std::abs(position - pixel)));
  }
  return taps;
}

struct AxisSamples {
  int taps;  // In use, for each sample.
  std::span<const SampleTaps> samples;
};
// Along the depth, the height and the width.
using Samples = std::array<AxisSamples, 3>;

struct Sampling {
  InterpolationMethod method;
  bool align_corners;
  int align_mode;

  int taps() const { return TapCount(method); }

  SampleTaps Sample(float i, float step, int64_t size) const {
    if (taps() == 1) return NearestTaps(double{step * i} + (align_corners ? 0.5 : 0), size);
    const bool half_pixel = SamplesAtCentres(method, align_corners, align_mode);
    const float position = half_pixel ? step * (i + 0.5F) - 0.5F : step * i;
    const double exact = half_pixel ? step * (i + 0.5) - 0.5 : position;
    if (taps() == 2) return LinearTaps(exact, position, size);
    return CubicTaps(static_cast<float>(exact), size);
  }
};

Samples MakeSamples(const DenseTensor& x, const DenseTensor& out, DataFormat format,
                    const std::array<float, 3>& scales, const Sampling& sampling,
                    ScratchGuard* scratch) {
  const auto input = ToImageAxes(x.dims(), format).spatial;
  const auto output = ToImageAxes(out.dims(), format).spatial;
  Samples result;
  for (int role = 0; role < 3; ++role) {
    const bool copies = input == output || role < 5 - x.rank();
    const float step = SampleStep(input[role], output[role], scales[role], sampling.align_corners);
    auto* table = scratch->Alloc<SampleTaps>(output[role]);
    for (int64_t i = 0; i < output[role]; ++i) {
      table[i] =
          copies ? SampleTaps{{i}, {1}} : sampling.Sample(static_cast<float>(i), step, input[role]);
    }
    result[role] = {copies ? 1 : sampling.taps(), {table, table + output[role]}};
  }
  return result;
}

template <typename T>
T BlendTaps(const T* x, const std::array<int64_t, 3>& strides, const Samples& axes,
            const SampleTaps& depth, const SampleTaps& height, const SampleTaps& width) {
  const auto at = [&](int d, int h, int w) {
    return x[depth.index[d] * strides[0] + height.index[h] * strides[1] +
             width.index[w] * strides[2]];
  };
  if (axes[2].taps == 1) return at(0, 0, 0);
  // Integers are truncated, so for them even the order of the terms is Paddle's.
  using Sum = std::conditional_t<std::is_same_v<T, double>, double, float>;
  Sum sum = 0;
  for (int d = 0; d < axes[0].taps; ++d) {
    for (int w = 0; w < axes[2].taps; ++w) {
      for (int h = 0; h < axes[1].taps; ++h) {
        sum += static_cast<Sum>(at(d, h, w)) * depth.weight[d] * height.weight[h] * width.weight[w];
      }
    }
  }
  return ConvertElement<T>(sum);
}

template <typename T>
void InterpolateByDefinition(const CPUContext& dev_ctx, const DenseTensor& x, DataFormat format,
                             const Samples& axes, DenseTensor* out) {
  const T* source = x.data<T>();
  T* target = out->data<T>();
  const auto from = ToImageAxes(Strides(x), format).spatial;
  const auto sample = [&](int64_t plane, const funcs::Pixel& pixel, int64_t offset) {
    target[offset] = BlendTaps(source + plane, from, axes, axes[0].samples[pixel[0]],
                               axes[1].samples[pixel[1]], axes[2].samples[pixel[2]]);
  };
  funcs::ForEachPixel(dev_ctx, x, *out, format, sample);
}

void ResizeNearest(const CPUContext& dev_ctx, const float* x, const ImageStack& stack,
                   const Samples& axes, float* out) {
  const auto rows = axes[1].samples;
  const auto columns = axes[2].samples;
  const int64_t out_height = std::ssize(rows);
  const int64_t out_row = std::ssize(columns) * stack.channels;
  dev_ctx.ParallelFor(stack.images * out_height, out_row, [&](int64_t begin, int64_t end) {
    int64_t previous = -1;
    for (int64_t row = begin; row < end; ++row) {
      const int64_t source = row / out_height * stack.height + rows[row % out_height].index[0];
      float* target = out + row * out_row;
      if (source == previous) {
        std::memcpy(target, target - out_row, out_row * sizeof(float));
      } else {
        simd::PickPixels(x + source * stack.row_size(), stack.channels, columns.data(),
                         std::ssize(columns), target);
      }
      previous = source;
    }
  });
}

// Each input row is resized across once, and kept while output rows lie next to it. What remains
// for an output row is a blend of two contiguous rows, whatever the number of channels.
void ResizeBilinear(const CPUContext& dev_ctx, const float* x, const ImageStack& stack,
                    const Samples& axes, float* out) {
  const auto rows = axes[1].samples;
  const auto columns = axes[2].samples;
  const int64_t out_height = std::ssize(rows);
  const int64_t out_row = std::ssize(columns) * stack.channels;
  const int64_t slot_size = RoundUp(out_row, kAlignment / sizeof(float));
  ScratchGuard scratch(dev_ctx);
  auto* slots = scratch.Alloc<float>(2 * slot_size * dev_ctx.threads());

  const auto resize = [&](int64_t begin, int64_t end, int64_t worker) {
    // Neighbouring rows differ in parity, so they never take the same slot.
    std::array<int64_t, 2> held = {-1, -1};
    const auto resized_across = [&](int64_t source) {
      float* slot = slots + (2 * worker + source % 2) * slot_size;
      if (std::exchange(held[source % 2], source) != source) {
        simd::BlendPixels(x + source * stack.row_size(), stack.channels, columns.data(),
                          std::ssize(columns), slot);
      }
      return slot;
    };
    for (int64_t row = begin; row < end; ++row) {
      const int64_t first = row / out_height * stack.height;
      const SampleTaps& taps = rows[row % out_height];
      const float* above = resized_across(first + taps.index[0]);
      const float* below = resized_across(first + taps.index[1]);
      simd::BlendRows(above, taps.weight[0], below, taps.weight[1], out_row, out + row * out_row);
    }
  };
  dev_ctx.ParallelFor(stack.images * out_height, 2 * out_row, resize);
}

// 0 for an axis whose step is the ratio of the sizes.
std::array<float, 3> DecidingScales(const DenseTensor& x, const IntArray& size_list,
                                    const std::vector<float>& scale, bool step_from_scale) {
  if (!step_from_scale || !size_list.empty()) return {};
  return ScalesByRole(scale, x.rank() - 2);
}

template <typename T, typename Context>
void InterpolateKernel(const Context& dev_ctx, const DenseTensor& x, const IntArray& size_list,
                       const IntArray& /*out_size*/, const std::vector<float>& scale, int /*out_d*/,
                       int /*out_h*/, int /*out_w*/, DataFormat format, InterpolationMethod method,
                       bool align_corners, int align_mode, bool step_from_scale, DenseTensor* out) {
  const auto scales = DecidingScales(x, size_list, scale, step_from_scale);
  ScratchGuard scratch(dev_ctx);
  const Samples axes =
      MakeSamples(x, *out, format, scales, {method, align_corners, align_mode}, &scratch);
  [[maybe_unused]] T* result = dev_ctx.template Alloc<T>(out);

  if constexpr (std::is_same_v<T, float>) {
    const int taps = axes[2].taps;
    if (const auto stack = funcs::AsImageStack(x, format); stack && taps <= 2) {
      (taps == 1 ? ResizeNearest : ResizeBilinear)(dev_ctx, x.data<T>(), *stack, axes, result);
      return;
    }
  }
  InterpolateByDefinition<T>(dev_ctx, x, format, axes, out);
}

// Calls `visit(sample, pixel, weight)` for each tap of each sample along an axis.
template <typename Visit>
void ForEachTap(const AxisSamples& axis, const Visit& visit) {
  for (int64_t sample = 0; sample < std::ssize(axis.samples); ++sample) {
    const SampleTaps& taps = axis.samples[sample];
    for (int tap = 0; tap < axis.taps; ++tap) visit(sample, taps.index[tap], taps.weight[tap]);
  }
}

template <typename T, typename Context>
void InterpolateGradKernel(const Context& dev_ctx, const DenseTensor& x,
                           const DenseTensor& out_grad, const IntArray& size_list,
                           const IntArray& /*out_size*/, const std::vector<float>& scale,
                           int /*out_d*/, int /*out_h*/, int /*out_w*/, DataFormat format,
                           InterpolationMethod method, bool align_corners, int align_mode,
                           bool step_from_scale, DenseTensor* x_grad) {
  const auto scales = DecidingScales(x, size_list, scale, step_from_scale);
  ScratchGuard scratch(dev_ctx);
  const Samples axes =
      MakeSamples(x, out_grad, format, scales, {method, align_corners, align_mode}, &scratch);
  const ImageAxes sizes = ToImageAxes(x.dims(), format);
  const ImageAxes from = ToImageAxes(Strides(out_grad), format);
  const ImageAxes to = ToImageAxes(Strides(*x_grad), format);
  // A thread takes a whole image if its channels lie together, and otherwise one plane.
  const int64_t together = from.channels == 1 && to.channels == 1 ? sizes.channels : 1;
  const int64_t parts = sizes.channels / together;
  T* result = funcs::AllocZeros<T>(dev_ctx, x_grad);

  const auto add_row = [&](const T* source, T row_weight, T* target) {
    ForEachTap(axes[2], [&](int64_t sample, int64_t pixel, T weight) {
      const T* terms = source + sample * from.spatial[2];
      T* sums = target + pixel * to.spatial[2];
      for (int64_t c = 0; c < together; ++c) sums[c] += terms[c] * (row_weight * weight);
    });
  };
  const int64_t count = sizes.batch * parts;
  dev_ctx.ParallelFor(count, out_grad.numel() / count, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const T* source = out_grad.data<T>() + i / parts * from.batch + i % parts * from.channels;
      T* target = result + i / parts * to.batch + i % parts * to.channels;
      ForEachTap(axes[0], [&](int64_t sample_layer, int64_t layer, T layer_weight) {
        ForEachTap(axes[1], [&](int64_t sample_row, int64_t row, T weight) {
          add_row(source + sample_layer * from.spatial[0] + sample_row * from.spatial[1],
                  layer_weight * weight, target + layer * to.spatial[0] + row * to.spatial[1]);
        });
      });
    }
  });
}

}  // namespace

PD_REGISTER_KERNEL(interpolate, CPU, ALL_LAYOUT, InterpolateKernel, float, double, uint8_t, int32_t,
                   int64_t) {}
PD_REGISTER_KERNEL(interpolate, CPU, NHWC, InterpolateKernel, float) {}
PD_REGISTER_KERNEL(interpolate_grad, CPU, ALL_LAYOUT, InterpolateGradKernel, float, double) {}
PD_REGISTER_KERNEL(interpolate_grad, CPU, NHWC, InterpolateGradKernel, float) {}

}  // namespace skiff::phi
