#include <algorithm>

#include "skiff/phi/infermeta/batch_norm.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/cpu/simd/norm.h"
#include "skiff/phi/kernels/funcs/channel_affine.h"
#include "skiff/phi/kernels/funcs/channel_sums.h"
#include "skiff/phi/kernels/funcs/optional.h"

namespace skiff::phi {
namespace {

using funcs::AllocOrNull;
using funcs::ChannelMoments;
using funcs::DataOrNull;
using funcs::InverseDeviation;
using funcs::Merge;
using funcs::RowMoments;
using simd::Moments;
using simd::NormalizeRow;

Moments NormalizeRow(const double* x, int64_t size, const double* scale, const double* bias,
                     float epsilon, double* out) {
  const Moments moments = RowMoments(x, size);
  const double factor = InverseDeviation(moments, epsilon);
  for (int64_t i = 0; i < size; ++i) {
    out[i] = (x[i] - moments.mean) * factor * (scale ? scale[i] : 1) + (bias ? bias[i] : 0);
  }
  return moments;
}

// out = (x - mean[c]) / sqrt(variance[c] + epsilon) * scale[c] + bias[c]. The mean is not folded
// into the bias, since a channel with no spread would then get its rounding error, much magnified.
template <typename T>
void NormalizeChannels(const CPUContext& dev_ctx, const AxisSplit& split, const T* x,
                       const Moments* moments, const T* scale, const T* bias, float epsilon,
                       T* out) {
  const int64_t channels = split.size;
  ScratchGuard scratch(dev_ctx);
  T* mean = scratch.Alloc<T>(channels);
  T* factor = scratch.Alloc<T>(channels);
  T* shift = scratch.Alloc<T>(channels);
  for (int64_t c = 0; c < channels; ++c) {
    mean[c] = static_cast<T>(moments[c].mean);
    factor[c] = static_cast<T>(InverseDeviation(moments[c], epsilon) * (scale ? scale[c] : 1));
    shift[c] = static_cast<T>((mean[c] - moments[c].mean) * factor[c] + (bias ? bias[c] : 0));
  }
  funcs::MapChannels<T>(dev_ctx, split, {{x, mean}, factor, shift}, out);
}

// Running statistics are constants, so they and the parameters make one factor and one shift.
template <typename T>
void ApplyRunningMoments(const CPUContext& dev_ctx, const AxisSplit& split, const T* x,
                         const Moments* moments, const T* scale, const T* bias, float epsilon,
                         T* out) {
  ScratchGuard scratch(dev_ctx);
  T* factor = scratch.Alloc<T>(split.size);
  T* shift = scratch.Alloc<T>(split.size);
  for (int64_t c = 0; c < split.size; ++c) {
    factor[c] = static_cast<T>(InverseDeviation(moments[c], epsilon) * (scale ? scale[c] : 1));
    shift[c] = static_cast<T>((bias ? bias[c] : 0) - moments[c].mean * factor[c]);
  }
  funcs::ChannelAffine(dev_ctx, split, x, factor, shift, out);
}

// Fills a dispensable output with `value(index)`.
template <typename T, typename Value>
void FillIfWanted(const CPUContext& dev_ctx, DenseTensor* out, const Value& value) {
  T* data = AllocOrNull<T>(dev_ctx, out);
  for (int64_t i = 0; data != nullptr && i < out->numel(); ++i) data[i] = static_cast<T>(value(i));
}

template <typename T, typename Context>
void BatchNormKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor* scale,
                     const DenseTensor* bias, const DenseTensor& mean, const DenseTensor& variance,
                     bool is_test, float momentum, float epsilon, DataFormat format,
                     bool use_global_stats, bool trainable_statistics, DenseTensor* y,
                     DenseTensor* mean_out, DenseTensor* variance_out, DenseTensor* saved_mean,
                     DenseTensor* saved_variance) {
  const AxisSplit split = SplitAtAxis(x, ChannelAxis(format, x.rank()));
  const T* running_mean = mean.data<T>();
  const T* running_variance = variance.data<T>();
  T* out = dev_ctx.template Alloc<T>(y);
  ScratchGuard scratch(dev_ctx);
  auto* moments = scratch.Alloc<Moments>(split.size);
  for (int64_t c = 0; c < split.size; ++c) moments[c] = {running_mean[c], running_variance[c]};

  double weight = 0;  // Of the batch, in the running statistics.
  if (UsesStoredStatistics(is_test, use_global_stats, trainable_statistics)) {
    ApplyRunningMoments(dev_ctx, split, x.data<T>(), moments, DataOrNull<T>(scale),
                        DataOrNull<T>(bias), epsilon, out);
  } else if (x.numel() <= split.size) {
    // One value for each channel has no spread, and Paddle passes it on.
    if (out != x.data<T>()) std::copy_n(x.data<T>(), x.numel(), out);
  } else {
    ChannelMoments(dev_ctx, split, x.data<T>(), moments);
    NormalizeChannels(dev_ctx, split, x.data<T>(), moments, DataOrNull<T>(scale),
                      DataOrNull<T>(bias), epsilon, out);
    weight = 1.0 - momentum;
  }

  FillIfWanted<T>(dev_ctx, mean_out, [&](int64_t c) {
    return running_mean[c] + (moments[c].mean - running_mean[c]) * weight;
  });
  FillIfWanted<T>(dev_ctx, variance_out, [&](int64_t c) {
    return running_variance[c] + (moments[c].variance - running_variance[c]) * weight;
  });
  FillIfWanted<T>(dev_ctx, saved_mean, [&](int64_t c) { return moments[c].mean; });
  FillIfWanted<T>(dev_ctx, saved_variance,
                  [&](int64_t c) { return InverseDeviation(moments[c], epsilon); });
}

// Normalises each group of channels in each sample, and returns their moments, [N, groups].
template <typename T>
const Moments* NormalizeGroups(const CPUContext& dev_ctx, const DenseTensor& x,
                               const DenseTensor* scale, const DenseTensor* bias, float epsilon,
                               int64_t groups, DataFormat format, ScratchGuard* scratch,
                               DenseTensor* y) {
  const int64_t samples = x.dims()[0];
  const AxisSplit split = SplitAtAxis(x, ChannelAxis(format, x.rank()));
  T* out = dev_ctx.Alloc<T>(y);
  auto* result = scratch->Alloc<Moments>(samples * groups);
  auto* channels = scratch->Alloc<Moments>(split.size);
  for (int64_t n = 0; n < samples; ++n) {
    const AxisSplit sample{split.outer / samples, split.size, split.inner};
    const int64_t offset = n * (x.numel() / samples);
    ChannelMoments(dev_ctx, sample, x.data<T>() + offset, channels);
    for (int64_t g = 0; g < groups; ++g) {
      const int64_t width = split.size / groups;
      result[n * groups + g] = Merge(channels + g * width, width);
      std::fill_n(channels + g * width, width, result[n * groups + g]);
    }
    NormalizeChannels(dev_ctx, sample, x.data<T>() + offset, channels, DataOrNull<T>(scale),
                      DataOrNull<T>(bias), epsilon, out + offset);
  }
  return result;
}

template <typename T, typename Context>
void GroupNormKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor* scale,
                     const DenseTensor* bias, float epsilon, int groups, DataFormat format,
                     DenseTensor* y, DenseTensor* mean, DenseTensor* variance) {
  ScratchGuard scratch(dev_ctx);
  const Moments* moments =
      NormalizeGroups<T>(dev_ctx, x, scale, bias, epsilon, groups, format, &scratch, y);
  FillIfWanted<T>(dev_ctx, mean, [&](int64_t i) { return moments[i].mean; });
  FillIfWanted<T>(dev_ctx, variance, [&](int64_t i) { return moments[i].variance; });
}

template <typename T, typename Context>
void InstanceNormKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor* scale,
                        const DenseTensor* bias, float epsilon, DenseTensor* y,
                        DenseTensor* saved_mean, DenseTensor* saved_variance) {
  ScratchGuard scratch(dev_ctx);
  const Moments* moments = NormalizeGroups<T>(dev_ctx, x, scale, bias, epsilon, x.dims()[1],
                                              DataFormat::kChannelsFirst, &scratch, y);
  FillIfWanted<T>(dev_ctx, saved_mean, [&](int64_t i) { return moments[i].mean; });
  FillIfWanted<T>(dev_ctx, saved_variance,
                  [&](int64_t i) { return InverseDeviation(moments[i], epsilon); });
}

template <typename T, typename Context>
void LayerNormKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor* scale,
                     const DenseTensor* bias, float epsilon, int begin_norm_axis, DenseTensor* y,
                     DenseTensor* mean, DenseTensor* variance) {
  const int axis = NormalizeAxis(begin_norm_axis, x.rank());
  const int64_t size = x.dims().Product(axis, x.rank());
  const T* in = x.data<T>();
  const T* scales = DataOrNull<T>(scale);
  const T* biases = DataOrNull<T>(bias);
  T* out = dev_ctx.template Alloc<T>(y);
  T* means = AllocOrNull<T>(dev_ctx, mean);
  T* variances = AllocOrNull<T>(dev_ctx, variance);
  dev_ctx.ParallelFor(x.dims().Product(0, axis), 2 * size, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const Moments moments =
          NormalizeRow(in + row * size, size, scales, biases, epsilon, out + row * size);
      if (means != nullptr) means[row] = static_cast<T>(moments.mean);
      if (variances != nullptr) variances[row] = static_cast<T>(moments.variance);
    }
  });
}

}  // namespace

PD_REGISTER_KERNEL(batch_norm, CPU, ALL_LAYOUT, BatchNormKernel, float, double) {}
PD_REGISTER_KERNEL(batch_norm, CPU, NHWC, BatchNormKernel, float) {}
PD_REGISTER_KERNEL(group_norm, CPU, ALL_LAYOUT, GroupNormKernel, float, double) {}
PD_REGISTER_KERNEL(group_norm, CPU, NHWC, GroupNormKernel, float) {}
PD_REGISTER_KERNEL(instance_norm, CPU, ALL_LAYOUT, InstanceNormKernel, float, double) {}
PD_REGISTER_KERNEL(instance_norm, CPU, NHWC, InstanceNormKernel, float) {}
PD_REGISTER_KERNEL(layer_norm, CPU, ALL_LAYOUT, LayerNormKernel, float, double) {}

}  // namespace skiff::phi
