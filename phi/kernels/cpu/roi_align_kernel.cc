// The mean of a grid of bilinear samples is separable: it weighs a pixel by a weight for its row
// times one for its column. So the work for a bin is bounded by the image, however large the
// region.
#include <limits>

#include "skiff/phi/core/budget.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/box.h"

namespace skiff::phi {
namespace {

// A row or a column of the image, with its weight in one bin.
template <typename T>
struct Tap {
  int64_t offset;
  T weight;
};

// How the bins of one region sample one axis of the image.
template <typename T>
class AxisTaps {
 public:
  AxisTaps(int64_t bins, int64_t size, int64_t stride, ScratchGuard* scratch)
      : bins_(bins),
        size_(size),
        stride_(stride),
        weights_(scratch->Alloc<T>(size)),
        taps_(scratch->Alloc<Tap<T>>(MultiplyDims(bins, size))),
        counts_(scratch->Alloc<int64_t>(bins)) {}

  void Cover(T start, T length, int sampling_ratio) {
    const T bin_length = length / static_cast<T>(bins_);
    const T samples = sampling_ratio > 0 ? static_cast<T>(sampling_ratio) : std::ceil(bin_length);
    const bool defined = samples > 0 && std::isfinite(start + length);
    const auto room = static_cast<T>(2 * size_ + 8);
    for (int64_t bin = 0; bin < bins_; ++bin) {
      std::fill_n(weights_, size_, T{0});
      T first = 0;
      T count = defined ? samples : 0;
      if (sampling_ratio <= 0 && count > room) {
        // These lie over half a pixel apart, so only `room` of them can be near the image.
        const T bin_start = start + bin_length * static_cast<T>(bin);
        first = std::clamp(std::floor((-2 - bin_start) / bin_length * samples), T{0}, count - room);
        count = room;
      }
      for (int64_t i = 0; i < static_cast<int64_t>(count); ++i) {
        poll_.Count(1);
        const T within_bin = (first + static_cast<T>(i) + T{0.5}) / samples;
        AddSample(start + bin_length * (static_cast<T>(bin) + within_bin));
      }
      Tap<T>* taps = taps_ + bin * size_;
      counts_[bin] = 0;
      for (int64_t i = 0; i < size_; ++i) {
        if (weights_[i] != 0) taps[counts_[bin]++] = {i * stride_, weights_[i] / samples};
      }
    }
    defined_ = defined;
  }

  bool defined() const { return defined_; }
  std::span<const Tap<T>> operator[](int64_t bin) const {
    return std::span(taps_ + bin * size_, counts_[bin]);
  }

 private:
  void AddSample(T position) {
    if (!(position >= -1 && position <= static_cast<T>(size_))) return;
    position = std::max(position, T{0});
    const auto low = static_cast<int64_t>(position);
    if (low >= size_ - 1) {
      weights_[size_ - 1] += 1;
      return;
    }
    weights_[low] += static_cast<T>(low + 1) - position;
    weights_[low + 1] += position - static_cast<T>(low);
  }

  int64_t bins_;
  int64_t size_;
  int64_t stride_;
  T* weights_;
  Tap<T>* taps_;
  int64_t* counts_;
  bool defined_ = false;
  InterruptionPoll poll_;
};

template <typename T>
void AddScaled(const T* __restrict from, int64_t stride, T weight, int64_t count,
               T* __restrict sums) {
  if (stride == 1) {
    for (int64_t i = 0; i < count; ++i) sums[i] += weight * from[i];
  } else {
    for (int64_t i = 0; i < count; ++i) sums[i] += weight * from[i * stride];
  }
}

// What one thread needs to pool a region.
template <typename T>
class RegionPooler {
 public:
  RegionPooler(const DenseTensor& x, const DenseTensor& out, ScratchGuard* scratch)
      : out_dims_(out.dims()),
        out_strides_(Strides(out)),
        x_strides_(Strides(x)),
        rows_(out_dims_[2], x.dims()[2], x_strides_[2], scratch),
        columns_(out_dims_[3], x.dims()[3], x_strides_[3], scratch),
        sums_(scratch->Alloc<T>(out_dims_[1])) {}

  void Pool(const T* image, const T* box, T scale, int sampling_ratio, bool aligned, T* out) {
    const auto cover = [&](T low, T high, AxisTaps<T>* axis) {
      const T shift = aligned ? T{0.5} : T{0};
      const T start = low * scale - shift;
      const T length = high * scale - shift - start;
      axis->Cover(start, aligned ? length : std::max(length, T{1}), sampling_ratio);
    };
    cover(box[0], box[2], &columns_);
    cover(box[1], box[3], &rows_);
    const T empty = rows_.defined() && columns_.defined() ? 0 : std::numeric_limits<T>::quiet_NaN();
    const int64_t channels = out_dims_[1];
    for (int64_t y = 0; y < out_dims_[2]; ++y) {
      for (int64_t x = 0; x < out_dims_[3]; ++x) {
        std::fill_n(sums_, channels, empty);
        poll_.Count(std::ssize(rows_[y]) * std::ssize(columns_[x]) * channels);
        for (const Tap<T>& row : rows_[y]) {
          for (const Tap<T>& column : columns_[x]) {
            AddScaled(image + row.offset + column.offset, x_strides_[1], row.weight * column.weight,
                      channels, sums_);
          }
        }
        T* bin = out + y * out_strides_[2] + x * out_strides_[3];
        for (int64_t c = 0; c < channels; ++c) bin[c * out_strides_[1]] = sums_[c];
      }
    }
  }

 private:
  DDim out_dims_;
  DDim out_strides_;
  DDim x_strides_;
  AxisTaps<T> rows_;
  AxisTaps<T> columns_;
  T* sums_;
  InterruptionPoll poll_;
};

template <typename T, typename Context>
void RoiAlignKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& regions,
                    const DenseTensor* counts, int /*rows*/, int /*columns*/, float scale,
                    int sampling_ratio, bool aligned, DenseTensor* out) {
  ScratchGuard scratch(dev_ctx);
  const std::span<const int64_t> offsets = funcs::ImageOffsets(regions, counts, &scratch);
  const int64_t total = regions.dims()[0];
  PADDLE_ENFORCE(
      std::ssize(offsets) - 1 == x.dims()[0] && offsets.back() == total,
      errors::InvalidArgument(
          "RoisNum or the LoD gives %d region(s) to %d image(s), but ROIs has %d and X %d",
          offsets.back(), offsets.size() - 1, total, x.dims()[0]));
  auto* poolers = scratch.Alloc<RegionPooler<T>>(dev_ctx.threads());
  for (int worker = 0; worker < dev_ctx.threads(); ++worker) {
    std::construct_at(poolers + worker, x, *out, &scratch);
  }
  const int64_t image_size = x.dims().Product(1, 4);
  const int64_t region_size = out->dims().Product(1, 4);
  T* pooled = dev_ctx.template Alloc<T>(out);
  dev_ctx.ParallelFor(total, 16 * region_size, [&](int64_t begin, int64_t end, int worker) {
    for (int64_t i = begin; i < end; ++i) {
      const auto image = std::upper_bound(offsets.begin(), offsets.end(), i) - offsets.begin() - 1;
      poolers[worker].Pool(x.data<T>() + image * image_size, regions.data<T>() + 4 * i, scale,
                           sampling_ratio, aligned, pooled + i * region_size);
    }
  });
}

}  // namespace

PD_REGISTER_KERNEL(roi_align, CPU, ALL_LAYOUT, RoiAlignKernel, float, double) {}
PD_REGISTER_KERNEL(roi_align, CPU, NHWC, RoiAlignKernel, float) {}

}  // namespace skiff::phi
