// A convolution as a product: one row for each output pixel, one column for each filter. A row is
// the pixel's window, given as one pointer into the input for each tap, so nothing is unfolded.

#include <algorithm>

#include "skiff/phi/kernels/cpu/fused/conv_algorithms.h"
#include "skiff/phi/kernels/funcs/packed_gemm.h"
#include "skiff/phi/kernels/funcs/strided_copy.h"

namespace skiff::phi::fused {
namespace {

using Rows = funcs::PackedGemm::Rows;

// With fewer channels than this, as in a picture, fetching a tap's pointers costs more than using
// them.
constexpr int64_t kFewChannels = 16;

void Pack(const CPUContext& dev_ctx, const DenseTensor& filter, int groups, DenseTensor* packed) {
  const int64_t n = filter.dims()[0] / groups;
  const int64_t channels = filter.dims()[1];
  const int64_t taps = filter.dims().Product(2, 4);
  const int64_t k = taps * channels;
  const int64_t size = funcs::PackedSize(k, n);
  float* to = ReservePacked(dev_ctx, MultiplyDims(groups, size), packed);
  for (int64_t group = 0; group < groups; ++group) {
    funcs::PackFilter(filter.data<float>() + group * n * k, n, channels, taps, to + group * size);
  }
}

// Taps in a segment. With few channels, those of one filter row are taken together.
int64_t Span(const ConvGeometry& conv) {
  const bool contiguous = conv.groups == 1 && conv.width().dilation == 1;
  return contiguous && conv.in_channels < kFewChannels ? conv.width().kernel : 1;
}

// For so many lines of the output.
funcs::PackedGemm Product(const ConvGeometry& conv, int64_t lines) {
  const int64_t span = Span(conv);
  return {.batch = conv.groups,
          .m = lines * conv.width().output,
          .n = conv.out_channels / conv.groups,
          .segments = conv.height().kernel * conv.width().kernel / span,
          .depth = span * (conv.in_channels / conv.groups),
          .out_stride = conv.out_channels,
          .copies_rows = span > 1};
}

funcs::PackedGemm::Operands OperandsOf(const funcs::PackedGemm& gemm, int64_t group,
                                       const float* packed, float* out,
                                       const simd::Epilogue& epilogue) {
  const int64_t channel = group * gemm.n;
  const int64_t offset =
      group == 0 ? 0 : group * funcs::PackedSize(gemm.segments * gemm.depth, gemm.n);
  return {packed + offset, out + channel, EpilogueAt(epilogue, channel, channel)};
}

class Windows {
 public:
  // The product's first row starts line `first_line` of the output. `input` may be several images,
  // one below another. `zeros` has room for a segment.
  Windows(const ConvGeometry& conv, simd::ImageRows input, int64_t first_line, float* zeros)
      : height_(conv.height()),
        width_(conv.width()),
        input_(input),
        first_line_(first_line),
        pixel_size_(conv.in_channels),
        channels_(conv.in_channels / conv.groups),
        span_(Span(conv)),
        zeros_(zeros) {
    std::fill_n(zeros_, depth(), 0.0F);
  }

  void Find(const Rows& rows) const {
    int64_t x = rows.first % width_.output;
    const int64_t line = first_line_ + rows.first / width_.output;
    int64_t top = line / height_.output * height_.input;
    int64_t out_y = line % height_.output;
    for (int64_t done = 0; done < rows.count; x = 0) {
      const int64_t count = std::min(width_.output - x, rows.count - done);
      int64_t slot = done;
      for (int64_t tap_y = 0; tap_y < height_.kernel; ++tap_y) {
        const int64_t y = height_.Position(out_y, tap_y);
        for (int64_t tap_x = 0; tap_x < width_.kernel; tap_x += span_, slot += rows.count) {
          if (y < 0 || y >= height_.input) {
            std::fill_n(rows.pointers + slot, count, zeros_);
            continue;
          }
          FindInLine(input_[top + y] + rows.product * channels_, width_.Position(x, tap_x), count,
                     rows, slot);
        }
      }
      done += count;
      if (++out_y == height_.output) out_y = 0, top += height_.input;
    }
  }

 private:
  int64_t depth() const { return span_ * channels_; }

  // One segment of `count` neighbouring windows, the first of which starts at `column`.
  void FindInLine(const float* line, int64_t column, int64_t count, const Rows& rows,
                  int64_t slot) const {
    const int64_t last_inside = width_.input - span_;
    const int64_t stride = width_.stride;
    const int64_t end = slot + count;
    const float** pointers = rows.pointers;
    const auto point_at_border = [&] {
      pointers[slot] = span_ == 1 ? zeros_ : CopyPadded(line, column, rows.copies + slot * depth());
    };
    for (; slot < end && column < 0; ++slot, column += stride) point_at_border();
    const int64_t step = stride * pixel_size_;
    for (int64_t at = column * pixel_size_; slot < end && column <= last_inside;
         ++slot, column += stride, at += step) {
      pointers[slot] = line + at;
    }
    for (; slot < end; ++slot, column += stride) point_at_border();
  }

  const float* CopyPadded(const float* line, int64_t column, float* copy) const {
    // The taps are contiguous, and too short for a call to memcpy to pay.
    for (int64_t i = 0, at = column * channels_; i < depth(); ++i, ++at) {
      copy[i] = at >= 0 && at < width_.input * channels_ ? line[at] : 0;
    }
    return copy;
  }

  const WindowAxis& height_;
  const WindowAxis& width_;
  simd::ImageRows input_;
  int64_t first_line_;
  int64_t pixel_size_;
  int64_t channels_;  // Of one group.
  int64_t span_;
  float* zeros_;
};

// All the images of the batch, one below another.
simd::ImageRows BatchRows(const ConvGeometry& conv, const float* input) {
  simd::ImageRows images = InputRows(conv, input, 0);
  images.count *= conv.batch;
  return images;
}

void Run(const CPUContext& dev_ctx, const ConvGeometry& conv, const float* input,
         const float* packed, float* out, const simd::Epilogue& epilogue) {
  const funcs::PackedGemm gemm = Product(conv, conv.batch * conv.height().output);
  ScratchGuard scratch(dev_ctx);
  const Windows windows(conv, BatchRows(conv, input), 0, scratch.Alloc<float>(gemm.depth));
  gemm.Run(
      dev_ctx, [&](int64_t group) { return OperandsOf(gemm, group, packed, out, epilogue); },
      [&](const Rows& rows) { windows.Find(rows); });
}

int64_t BandScratch(const ConvGeometry& conv) {
  const funcs::PackedGemm gemm = Product(conv, 1);
  return gemm.ScratchBytes() + gemm.depth * int64_t{sizeof(float)};
}

void RunBand(const ConvBand& band) {
  const funcs::PackedGemm gemm = Product(band.conv, band.last - band.first);
  const Windows windows(band.conv, band.input, band.first,
                        reinterpret_cast<float*>(band.scratch + gemm.ScratchBytes()));
  for (int64_t group = 0; group < gemm.batch; ++group) {
    gemm.RunAlone(band.scratch, group,
                  OperandsOf(gemm, group, band.packed, band.out, band.epilogue),
                  [&](const Rows& rows) { windows.Find(rows); });
  }
}

}  // namespace

const ConvAlgorithm kGemmConv = {Pack, Run, RunBand, BandScratch};

void FilterGradient(const CPUContext& dev_ctx, const ConvGeometry& conv, const float* input,
                    const float* out_grad, float* filter_grad) {
  const int64_t channels = conv.in_channels / conv.groups;
  const int64_t taps = conv.height().kernel * conv.width().kernel;
  funcs::PackedGemm gemm = Product(conv, conv.batch * conv.height().output);
  // Groups of one channel lie side by side, and so make one product.
  const bool depthwise = conv.groups > 1 && channels == 1 && gemm.n == 1;
  if (depthwise) std::swap(gemm.batch, gemm.n);
  ScratchGuard scratch(dev_ctx);
  const int64_t segment_size = depthwise ? gemm.n : gemm.depth;
  auto* zeros = scratch.Alloc<float>(segment_size);
  std::fill_n(zeros, segment_size, 0.0F);
  const Windows windows(conv, BatchRows(conv, input), 0, zeros);
  auto* sums = scratch.Alloc<float>(conv.out_channels * channels * taps);
  gemm.RightGradients(
      dev_ctx, [&](int64_t group) { return out_grad + group * gemm.n; },
      [&](const Rows& rows) { windows.Find(rows); }, sums, depthwise);
  const DDim dims = {gemm.batch, gemm.n, channels, taps};
  funcs::StridedCopy(dev_ctx, dims, sizeof(float), reinterpret_cast<const std::byte*>(sums),
                     {dims.Product(1, 4), 1, gemm.n, channels * gemm.n},
                     reinterpret_cast<std::byte*>(filter_grad), RowMajorStrides(dims));
}

}  // namespace skiff::phi::fused
