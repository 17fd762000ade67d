#include <algorithm>

#include "skiff/phi/infermeta/batch_norm.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/channel_affine.h"
#include "skiff/phi/kernels/funcs/channel_sums.h"
#include "skiff/phi/kernels/funcs/optional.h"

namespace skiff::phi {
namespace {

// What the forward operator normalised each channel with.
template <typename T>
struct Statistics {
  const T* mean;
  const T* inverse_deviation;
};

// From the stored moments, or from the batch if there are none.
template <typename T>
Statistics<T> FindStatistics(const CPUContext& dev_ctx, const AxisSplit& split, const T* x,
                             const T* stored_mean, const T* stored_variance, float epsilon,
                             ScratchGuard* scratch) {
  T* mean = scratch->Alloc<T>(split.size);
  T* inverse_deviation = scratch->Alloc<T>(split.size);
  auto* moments = scratch->Alloc<simd::Moments>(split.size);
  if (stored_mean == nullptr) funcs::ChannelMoments(dev_ctx, split, x, moments);
  for (int64_t c = 0; c < split.size; ++c) {
    if (stored_mean != nullptr) moments[c] = {stored_mean[c], stored_variance[c]};
    mean[c] = static_cast<T>(moments[c].mean);
    inverse_deviation[c] = static_cast<T>(funcs::InverseDeviation(moments[c], epsilon));
  }
  return {mean, inverse_deviation};
}

// With z = (x - mean) / deviation, the gradients of Bias and Scale add up dy and dy * z. That of X
// is Scale / deviation * dy, where the statistics are constants. Those of the batch also move with
// X, which takes mean(dy) + z * mean(dy * z) from dy.
template <typename T, typename Context>
void BatchNormGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor* scale,
                         const DenseTensor* /*bias*/, const DenseTensor* mean,
                         const DenseTensor* variance, const DenseTensor* saved_mean,
                         const DenseTensor* saved_variance, const DenseTensor& y_grad, bool is_test,
                         float /*momentum*/, float epsilon, DataFormat format,
                         bool use_global_stats, bool trainable_statistics, DenseTensor* x_grad,
                         DenseTensor* scale_grad, DenseTensor* bias_grad) {
  const AxisSplit split = SplitAtAxis(x, ChannelAxis(format, x.rank()));
  const int64_t channels = split.size;
  const bool stored = UsesStoredStatistics(is_test, use_global_stats, trainable_statistics);
  const T* dy = y_grad.data<T>();
  T* dx = funcs::AllocOrNull<T>(dev_ctx, x_grad);
  ScratchGuard scratch(dev_ctx);
  const auto zeros_in = [&](DenseTensor* out) {
    T* data = out != nullptr ? dev_ctx.template Alloc<T>(out) : scratch.Alloc<T>(channels);
    std::fill_n(data, channels, T{0});
    return data;
  };
  T* sums = zeros_in(bias_grad);
  T* products = zeros_in(scale_grad);
  if (!stored && x.numel() <= channels) {  // The forward operator passed X on.
    if (dx != nullptr && dx != dy) std::copy_n(dy, x.numel(), dx);
    return;
  }

  const bool reads_stored = stored && mean != nullptr;
  const Statistics<T> used =
      saved_mean != nullptr && !reads_stored
          ? Statistics<T>{saved_mean->data<T>(), saved_variance->data<T>()}
          : FindStatistics<T>(dev_ctx, split, x.data<T>(), reads_stored ? mean->data<T>() : nullptr,
                              funcs::DataOrNull<T>(variance), epsilon, &scratch);
  if (!stored || scale_grad != nullptr || bias_grad != nullptr) {
    funcs::ChannelSums(dev_ctx, split, dy, x.data<T>(), sums, products, used.mean);
    for (int64_t c = 0; c < channels; ++c) products[c] *= used.inverse_deviation[c];
  }
  if (dx == nullptr) return;

  T* gain = scratch.Alloc<T>(channels);
  for (int64_t c = 0; c < channels; ++c) {
    gain[c] = used.inverse_deviation[c] * (scale != nullptr ? scale->data<T>()[c] : 1);
  }
  T* shift = zeros_in(nullptr);
  if (stored) return funcs::ChannelAffine(dev_ctx, split, dy, gain, shift, dx);
  T* factor = scratch.Alloc<T>(channels);
  const auto count = static_cast<T>(split.outer * split.inner);
  for (int64_t c = 0; c < channels; ++c) {
    factor[c] = -gain[c] * used.inverse_deviation[c] * products[c] / count;
    shift[c] = -gain[c] * sums[c] / count;
  }
  funcs::MapChannels<T>(dev_ctx, split, {{x.data<T>(), used.mean}, factor, shift, dy, gain}, dx);
}

}  // namespace

PD_REGISTER_KERNEL(batch_norm_grad, CPU, ALL_LAYOUT, BatchNormGradKernel, float, double) {}
PD_REGISTER_KERNEL(batch_norm_grad, CPU, NHWC, BatchNormGradKernel, float) {}

}  // namespace skiff::phi
