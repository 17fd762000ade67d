// A convolution as a product: one row for each output pixel, one column for each filter. A row is
// the pixel's window, given as one pointer into the input for each tap, so nothing is unfolded.

#include <algorithm>

#include "skiff/phi/kernels/cpu/fused/conv_algorithms.h"
#include "skiff/phi/kernels/funcs/packed_gemm.h"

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
    for (int64_t tap = 0; tap < taps; ++tap) {
      funcs::PackRows({filter.data<float>() + group * n * k + tap, taps, k}, tap * channels,
                      channels, k, n, to + group * size);
    }
  }
}

class Windows {
 public:
  Windows(const ConvGeometry& conv, const float* input, ScratchGuard* scratch)
      : height_(conv.height()),
        width_(conv.width()),
        input_(input),
        pixel_size_(conv.in_channels),
        channels_(conv.in_channels / conv.groups),
        // The taps of one filter row are then contiguous, and can be one segment.
        span_(conv.groups == 1 && width_.dilation == 1 && channels_ < kFewChannels ? width_.kernel
                                                                                   : 1),
        zeros_(scratch->Alloc<float>(depth())) {
    std::fill_n(zeros_, depth(), 0.0F);
  }

  int64_t segments() const { return height_.kernel * width_.kernel / span_; }
  int64_t depth() const { return span_ * channels_; }
  bool need_copies() const { return span_ > 1; }

  void Find(const Rows& rows) const {
    for (int64_t done = 0; done < rows.count;) {
      const int64_t line = (rows.first + done) / width_.output;
      const int64_t x = (rows.first + done) % width_.output;
      const int64_t count = std::min(width_.output - x, rows.count - done);
      int64_t slot = done;
      for (int64_t tap_y = 0; tap_y < height_.kernel; ++tap_y) {
        const int64_t y = height_.Position(line % height_.output, tap_y);
        const int64_t input_line = line / height_.output * height_.input + y;
        for (int64_t tap_x = 0; tap_x < width_.kernel; tap_x += span_, slot += rows.count) {
          if (y < 0 || y >= height_.input) {
            std::fill_n(rows.pointers + slot, count, zeros_);
            continue;
          }
          FindInLine(input_ + input_line * width_.input * pixel_size_ + rows.product * channels_,
                     width_.Position(x, tap_x), count, rows, slot);
        }
      }
      done += count;
    }
  }

 private:
  // One segment of `count` neighbouring windows, the first of which starts at `column`.
  void FindInLine(const float* line, int64_t column, int64_t count, const Rows& rows,
                  int64_t slot) const {
    const int64_t last_inside = width_.input - span_;
    const int64_t stride = width_.stride;
    const int64_t pixel_size = pixel_size_;
    for (const int64_t end = slot + count; slot < end; ++slot, column += stride) {
      if (column >= 0 && column <= last_inside) {
        rows.pointers[slot] = line + column * pixel_size;
      } else if (span_ == 1) {
        rows.pointers[slot] = zeros_;
      } else {
        rows.pointers[slot] = CopyPadded(line, column, rows.copies + slot * depth());
      }
    }
  }

  const float* CopyPadded(const float* line, int64_t column, float* copy) const {
    for (int64_t tap = 0; tap < span_; ++tap, ++column) {
      const bool inside = column >= 0 && column < width_.input;
      std::copy_n(inside ? line + column * pixel_size_ : zeros_, channels_, copy + tap * channels_);
    }
    return copy;
  }

  const WindowAxis& height_;
  const WindowAxis& width_;
  const float* input_;
  int64_t pixel_size_;
  int64_t channels_;  // Of one group.
  int64_t span_;      // Taps in a segment.
  float* zeros_;
};

void Run(const CPUContext& dev_ctx, const ConvGeometry& conv, const float* input,
         const float* packed, float* out, const simd::Epilogue& epilogue) {
  ScratchGuard scratch(dev_ctx);
  const Windows windows(conv, input, &scratch);
  const funcs::PackedGemm gemm{.batch = conv.groups,
                               .m = conv.batch * conv.height().output * conv.width().output,
                               .n = conv.out_channels / conv.groups,
                               .segments = windows.segments(),
                               .depth = windows.depth(),
                               .out_stride = conv.out_channels,
                               .copies_rows = windows.need_copies()};
  const int64_t packed_size = funcs::PackedSize(gemm.segments * gemm.depth, gemm.n);
  gemm.Run(
      dev_ctx,
      [&](int64_t group) {
        const int64_t channel = group * gemm.n;
        return funcs::PackedGemm::Operands{packed + group * packed_size, out + channel,
                                           EpilogueAt(epilogue, channel, channel)};
      },
      [&](const Rows& rows) { windows.Find(rows); });
}

}  // namespace

const ConvAlgorithm kGemmConv = {Pack, Run};

}  // namespace skiff::phi::fused
