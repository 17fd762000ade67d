#include <algorithm>

#include "skiff/phi/core/budget.h"
#include "skiff/phi/infermeta/pool.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/cpu/simd/pool.h"
#include "skiff/phi/kernels/funcs/images.h"

namespace skiff::phi {
namespace {

using funcs::ImageStack;
using simd::PoolSpan;

constexpr int64_t kFloatsInCacheLine = kAlignment / sizeof(float);

// A window outside the image has a size of 0 or less, and so averages to NaN or -0, as in Paddle.
// Paddle also counts as much padding after the image as there is before it.
PoolSpan SlidingSpan(const WindowAxis& axis, int64_t window, bool exclusive) {
  const int64_t start = axis.Position(window, 0);
  const int64_t stop = std::min(start + axis.kernel, axis.input + axis.pad_before);
  const int64_t begin = std::max<int64_t>(start, 0);
  const int64_t end = std::min(stop, axis.input);
  return {std::min(begin, axis.input), end, exclusive ? end - begin : stop - start};
}

PoolSpan AdaptiveSpan(const WindowAxis& axis, int64_t window) {
  const int64_t begin = window * axis.input / axis.output;
  const int64_t end = CeilDiv((window + 1) * axis.input, axis.output);
  return {begin, end, end - begin};
}

// Along the depth, the height and the width.
using Spans = std::array<std::span<const PoolSpan>, 3>;
using Window = std::array<PoolSpan, 3>;

Spans MakeSpans(const WindowAxes& axes, bool adaptive, bool exclusive, ScratchGuard* scratch) {
  Spans spans;
  for (int i = 0; i < 3; ++i) {
    const WindowAxis& axis = axes[i];
    auto* table = scratch->Alloc<PoolSpan>(axis.output);
    for (int64_t window = 0; window < axis.output; ++window) {
      table[window] = adaptive ? AdaptiveSpan(axis, window) : SlidingSpan(axis, window, exclusive);
    }
    spans[i] = {table, table + axis.output};
  }
  return spans;
}

Window WindowAt(const Spans& spans, const funcs::Pixel& pixel) {
  return {spans[0][pixel[0]], spans[1][pixel[1]], spans[2][pixel[2]]};
}

int64_t Length(const PoolSpan& span) { return std::max<int64_t>(span.end - span.begin, 0); }

int64_t Longest(std::span<const PoolSpan> spans) {
  int64_t longest = 0;
  for (const PoolSpan& span : spans) longest = std::max(longest, Length(span));
  return longest;
}

// Calls `visit(offset)` for each element of the window, in row-major order.
template <typename Visit>
void ForEachTap(const Window& window, const std::array<int64_t, 3>& strides, const Visit& visit) {
  constexpr int64_t kManyTaps = 64;
  const int64_t taps = Length(window[1]) * Length(window[2]);
  if (taps == 0) return;
  if (Length(window[0]) * taps > kManyTaps) CheckInterruption();
  for (int64_t d = window[0].begin; d < window[0].end; ++d) {
    for (int64_t h = window[1].begin; h < window[1].end; ++h) {
      for (int64_t w = window[2].begin; w < window[2].end; ++w) {
        visit(d * strides[0] + h * strides[1] + w * strides[2]);
      }
    }
  }
}

template <typename T>
void PoolByDefinition(const CPUContext& dev_ctx, const DenseTensor& x, DataFormat format,
                      const Spans& spans, bool maximum, DenseTensor* out) {
  const T* from = x.data<T>();
  T* to = out->data<T>();
  const auto strides = ToImageAxes(Strides(x), format).spatial;
  const auto pool = [&](int64_t plane, const funcs::Pixel& pixel, int64_t target) {
    const Window window = WindowAt(spans, pixel);
    if (maximum) {
      T best = simd::kLowestMaximum;
      ForEachTap(window, strides, [&](int64_t i) { best = std::max(from[plane + i], best); });
      to[target] = best;
    } else {
      double sum = 0;
      ForEachTap(window, strides, [&](int64_t i) { sum += from[plane + i]; });
      for (const PoolSpan& span : window) sum /= static_cast<double>(span.size);
      to[target] = static_cast<T>(sum);
    }
  };
  funcs::ForEachPixel(dev_ctx, x, *out, format, pool);
}

void PoolRows(const CPUContext& dev_ctx, const float* x, const ImageStack& stack,
              const Spans& spans, bool maximum, float* out) {
  const int64_t out_height = std::ssize(spans[1]);
  const int64_t out_width = std::ssize(spans[2]);
  const int64_t row_size = stack.row_size();
  const int64_t share = RoundUp(row_size, kFloatsInCacheLine) + kFloatsInCacheLine;
  ScratchGuard scratch(dev_ctx);
  auto* shares = scratch.Alloc<float>(share * dev_ctx.threads());

  const int64_t window_size = Longest(spans[2]) * stack.channels;
  const auto pool = [&](int64_t begin, int64_t end, int worker) {
    float* reduced = shares + worker * share;
    InterruptionPoll poll;
    for (int64_t row = begin; row < end; ++row) {
      const PoolSpan& rows = spans[1][row % out_height];
      const float* first = x + (row / out_height * stack.height + rows.begin) * row_size;
      simd::ReduceRows(maximum, first, Length(rows), row_size, row_size, reduced);
      poll.Count(Length(rows) * row_size);
      poll.InRanges(out_width, window_size, 1, [&](int64_t left, int64_t right) {
        simd::PoolColumns(maximum, reduced, stack.channels, &spans[2][left], right - left,
                          rows.size, out + (row * out_width + left) * stack.channels);
      });
    }
  };
  dev_ctx.ParallelFor(stack.images * out_height, row_size * CeilDiv(stack.height, out_height),
                      pool);
}

// Reduces blocks of pixels, then the blocks. That lets threads share one image, and keeps rounding
// errors small. The blocks are of one size, so the answer does not depend on the threads.
void PoolWholeImages(const CPUContext& dev_ctx, const float* x, const ImageStack& stack,
                     const Spans& spans, bool maximum, float* out) {
  constexpr int64_t kBlockPixels = 128;
  const int64_t channels = stack.channels;
  const int64_t pixels = stack.height * stack.width;
  const int64_t blocks = CeilDiv(pixels, kBlockPixels);
  const int64_t stride = RoundUp(channels, kFloatsInCacheLine);
  ScratchGuard scratch(dev_ctx);
  auto* partial = scratch.Alloc<float>(stack.images * blocks * stride);
  auto* total = scratch.Alloc<float>(stride);

  const int64_t cost = std::min(pixels, kBlockPixels) * channels;
  dev_ctx.ParallelFor(stack.images * blocks, cost, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      const int64_t first = block % blocks * kBlockPixels;
      simd::ReduceRows(maximum, x + (block / blocks * pixels + first) * channels,
                       std::min(kBlockPixels, pixels - first), channels, channels,
                       partial + block * stride);
    }
  });
  const PoolSpan only_pixel{0, 1, spans[2][0].size};
  for (int64_t image = 0; image < stack.images; ++image) {
    simd::ReduceRows(maximum, partial + image * blocks * stride, blocks, stride, channels, total);
    simd::PoolColumns(maximum, total, channels, &only_pixel, 1, spans[1][0].size,
                      out + image * channels);
  }
}

bool IsWholeAxis(std::span<const PoolSpan> spans, int64_t size) {
  return spans.size() == 1 && spans[0].begin == 0 && spans[0].end == size;
}

template <typename T, typename Context>
void PoolKernel(const Context& dev_ctx, const DenseTensor& x, const IntArray& kernel_size,
                const std::vector<int>& strides, const std::vector<int>& paddings,
                PaddingAlgorithm algorithm, bool ceil_mode, bool global, bool adaptive,
                DataFormat format, PoolingType type, bool exclusive, DenseTensor* out) {
  const bool maximum = type == PoolingType::kMax;
  const WindowAxes axes = MakePoolWindows(x, kernel_size, strides, paddings, algorithm, ceil_mode,
                                          global, adaptive, format);
  ScratchGuard scratch(dev_ctx);
  const Spans spans = MakeSpans(axes, adaptive && !maximum, exclusive, &scratch);
  [[maybe_unused]] T* result = dev_ctx.template Alloc<T>(out);

  if constexpr (std::is_same_v<T, float>) {
    if (const auto stack = funcs::AsImageStack(x, format); stack && x.numel() != 0) {
      // In planar memory a pixel is one float, and only whole rows can fill a vector.
      const bool whole = stack->channels > 1 && IsWholeAxis(spans[1], stack->height) &&
                         IsWholeAxis(spans[2], stack->width);
      (whole ? PoolWholeImages : PoolRows)(dev_ctx, x.data<T>(), *stack, spans, maximum, result);
      return;
    }
  }
  PoolByDefinition<T>(dev_ctx, x, format, spans, maximum, out);
}

template <typename T, typename Context>
void MaxPoolWithIndexKernel(const Context& dev_ctx, const DenseTensor& x,
                            const IntArray& kernel_size, const std::vector<int>& strides,
                            const std::vector<int>& paddings, PaddingAlgorithm algorithm,
                            bool ceil_mode, bool global, bool adaptive, DenseTensor* out,
                            DenseTensor* mask) {
  constexpr DataFormat kFormat = DataFormat::kChannelsFirst;
  const WindowAxes axes = MakePoolWindows(x, kernel_size, strides, paddings, algorithm, ceil_mode,
                                          global, adaptive, kFormat);
  ScratchGuard scratch(dev_ctx);
  const Spans spans = MakeSpans(axes, adaptive, /*exclusive=*/true, &scratch);
  const auto x_strides = ToImageAxes(Strides(x), kFormat).spatial;
  const T* from = x.data<T>();
  T* maxima = dev_ctx.template Alloc<T>(out);
  int32_t* positions = mask != nullptr ? dev_ctx.template Alloc<int32_t>(mask) : nullptr;

  const auto pool = [&](int64_t plane, const funcs::Pixel& pixel, int64_t target) {
    const Window window = WindowAt(spans, pixel);
    T best = simd::kLowestMaximum;
    int64_t position = -1;
    ForEachTap(window, x_strides, [&](int64_t i) {
      if (from[plane + i] > best) {
        best = from[plane + i];
        position = i;
      }
    });
    maxima[target] = best;
    if (positions != nullptr) positions[target] = static_cast<int32_t>(position);
  };
  funcs::ForEachPixel(dev_ctx, x, *out, kFormat, pool);
}

// As in Paddle, the gradient of a maximum goes to the first element that equals it.
template <typename T>
void SpreadByDefinition(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& out,
                        const T* dy, DataFormat format, const Spans& spans, bool maximum, T* dx) {
  const T* from = x.data<T>();
  const T* pooled = out.data<T>();
  const auto strides = ToImageAxes(Strides(x), format).spatial;
  const auto spread = [&](int64_t plane, const funcs::Pixel& pixel, int64_t source) {
    const Window window = WindowAt(spans, pixel);
    if (maximum) {
      bool found = false;
      ForEachTap(window, strides, [&](int64_t i) {
        if (found || from[plane + i] != pooled[source]) return;
        dx[plane + i] += dy[source];
        found = true;
      });
    } else {
      T share = dy[source];
      for (const PoolSpan& span : window) share /= static_cast<T>(span.size);
      ForEachTap(window, strides, [&](int64_t i) { dx[plane + i] += share; });
    }
  };
  std::fill_n(dx, x.numel(), T{0});
  funcs::ForEachPixel(dev_ctx, x, out, format, spread);
}

bool CoverOnce(std::span<const PoolSpan> spans, int64_t size) {
  int64_t covered = 0;
  for (const PoolSpan& span : spans) {
    if (span.begin != covered || span.end < covered) return false;
    covered = span.end;
  }
  return covered == size;
}

// Windows may overlap, so each image is one thread's. Its rows are cleared just before they are
// first added to, and so go through the cache once.
void SpreadRows(const CPUContext& dev_ctx, const float* x, const float* out, const float* dy,
                const ImageStack& stack, const Spans& spans, bool maximum, float* dx) {
  const int64_t row_size = stack.row_size();
  const int64_t image_size = stack.height * row_size;
  const int64_t out_row_size = std::ssize(spans[2]) * stack.channels;
  const bool overwrites = CoverOnce(spans[1], stack.height) && CoverOnce(spans[2], stack.width);
  const int64_t window_size = Longest(spans[1]) * Longest(spans[2]) * stack.channels;
  dev_ctx.ParallelFor(stack.images, image_size, [&](int64_t begin, int64_t end) {
    InterruptionPoll poll;
    for (int64_t image = begin; image < end; ++image) {
      float* image_grad = dx + image * image_size;
      int64_t cleared = 0;
      const auto clear_up_to = [&](int64_t row) {
        if (overwrites || row <= cleared) return;
        std::fill(image_grad + cleared * row_size, image_grad + row * row_size, 0.0F);
        cleared = row;
      };
      int64_t at = image * std::ssize(spans[1]) * out_row_size;
      for (const PoolSpan& rows : spans[1]) {
        const auto spread = [&](int64_t left, int64_t right) {
          const int64_t from = at + left * stack.channels;
          const simd::PooledRow pooled{dy + from, stack.channels, rows,
                                       spans[2].subspan(left, right - left), overwrites};
          if (maximum) {
            clear_up_to(rows.end);
            simd::SpreadMaxima(pooled, out + from, x + image * image_size, row_size, image_grad);
          } else {
            for (int64_t row = rows.begin; row < rows.end; ++row) {
              clear_up_to(row + 1);
              simd::SpreadAverages(pooled, image_grad + row * row_size);
            }
          }
        };
        poll.InRanges(std::ssize(spans[2]), window_size, 1, spread);
        at += out_row_size;
      }
      clear_up_to(stack.height);
    }
  });
}

template <typename T, typename Context>
void PoolGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& out,
                    const DenseTensor& out_grad, const IntArray& kernel_size,
                    const std::vector<int>& strides, const std::vector<int>& paddings,
                    PaddingAlgorithm algorithm, bool ceil_mode, bool global, bool adaptive,
                    DataFormat format, PoolingType type, bool exclusive, DenseTensor* x_grad) {
  T* dx = dev_ctx.template Alloc<T>(x_grad);
  if (out.numel() == 0) return void(std::fill_n(dx, x.numel(), T{0}));

  const bool maximum = type == PoolingType::kMax;
  const WindowAxes axes = MakePoolWindows(x, kernel_size, strides, paddings, algorithm, ceil_mode,
                                          global, adaptive, format);
  ScratchGuard scratch(dev_ctx);
  const Spans spans = MakeSpans(axes, adaptive && !maximum, exclusive, &scratch);
  if constexpr (std::is_same_v<T, float>) {
    if (const auto stack = funcs::AsImageStack(x, format); stack && stack->channels > 1) {
      return SpreadRows(dev_ctx, x.data<T>(), out.data<T>(), out_grad.data<T>(), *stack, spans,
                        maximum, dx);
    }
  }
  SpreadByDefinition(dev_ctx, x, out, out_grad.data<T>(), format, spans, maximum, dx);
}

template <typename T, typename Context>
void MaxPoolWithIndexGradKernel(const Context& dev_ctx, const DenseTensor& x,
                                const DenseTensor& mask, const DenseTensor& out_grad,
                                const IntArray& /*kernel_size*/,
                                const std::vector<int>& /*strides*/,
                                const std::vector<int>& /*paddings*/,
                                PaddingAlgorithm /*algorithm*/, bool /*ceil_mode*/, bool /*global*/,
                                bool /*adaptive*/, DenseTensor* x_grad) {
  const int64_t plane_size = x.dims().Product(2, x.rank());
  const int64_t windows = mask.dims().Product(2, mask.rank());
  const int32_t* positions = mask.data<int32_t>();
  const T* dy = out_grad.data<T>();
  T* dx = dev_ctx.template Alloc<T>(x_grad);
  std::fill_n(dx, x.numel(), T{0});
  for (int64_t i = 0; i < mask.numel(); ++i) {
    PADDLE_ENFORCE_LT(positions[i], plane_size,
                      errors::OutOfRange("Mask has the position %d, in a channel of %d elements",
                                         positions[i], plane_size));
    if (positions[i] >= 0) dx[i / windows * plane_size + positions[i]] += dy[i];
  }
}

}  // namespace

PD_REGISTER_KERNEL(pool, CPU, ALL_LAYOUT, PoolKernel, float, double) {}
PD_REGISTER_KERNEL(pool, CPU, NHWC, PoolKernel, float) {}
PD_REGISTER_KERNEL(pool_grad, CPU, ALL_LAYOUT, PoolGradKernel, float, double) {}
PD_REGISTER_KERNEL(pool_grad, CPU, NHWC, PoolGradKernel, float) {}
PD_REGISTER_KERNEL(max_pool_with_index, CPU, ALL_LAYOUT, MaxPoolWithIndexKernel, float, double) {}
PD_REGISTER_KERNEL(max_pool_with_index_grad, CPU, ALL_LAYOUT, MaxPoolWithIndexGradKernel, float,
                   double) {}

}  // namespace skiff::phi
