// The gradients of layer, group and instance norm. With n = (X - mean) / deviation, h = Y@GRAD *
// Scale, and averages over what was normalised together:
//   X@GRAD = (h - average(h) - n * average(h * n)) / deviation
#include <algorithm>
#include <cmath>

#include "skiff/phi/kernels/funcs/gradient.h"
#include "skiff/phi/kernels/funcs/optional.h"

namespace skiff::phi {
namespace {

template <typename T>
T InverseDeviation(T variance, float epsilon) {
  return 1 / std::sqrt(variance + epsilon);
}

template <typename T>
const T* ScalesOrOnes(const DenseTensor* scale, int64_t size, ScratchGuard* scratch) {
  if (scale != nullptr) return scale->data<T>();
  T* ones = scratch->Alloc<T>(size);
  std::fill_n(ones, size, T{1});
  return ones;
}

template <typename T, typename Context>
void LayerNormGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor* scale,
                         const DenseTensor* /*bias*/, const DenseTensor& mean,
                         const DenseTensor& variance, const DenseTensor& y_grad, float epsilon,
                         int begin_norm_axis, DenseTensor* x_grad, DenseTensor* scale_grad,
                         DenseTensor* bias_grad) {
  const int axis = NormalizeAxis(begin_norm_axis, x.rank());
  const int64_t size = x.dims().Product(axis, x.rank());
  DDim parameter_strides = RowMajorStrides(x.dims());
  std::fill_n(parameter_strides.begin(), axis, 0);
  if (bias_grad != nullptr) funcs::SumInto(dev_ctx, y_grad, parameter_strides, bias_grad);

  ScratchGuard scratch(dev_ctx);
  const T* scales = ScalesOrOnes<T>(scale, size, &scratch);
  DenseTensor products = funcs::ScratchLike(x, &scratch);  // Y@GRAD * n.
  T* result = funcs::AllocOrNull<T>(dev_ctx, x_grad);
  dev_ctx.ParallelFor(x.dims().Product(0, axis), 4 * size, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const T* in = x.data<T>() + row * size;
      const T* from = y_grad.data<T>() + row * size;
      T* product = products.data<T>() + row * size;
      const T centre = mean.data<T>()[row];
      const T factor = InverseDeviation(variance.data<T>()[row], epsilon);
      for (int64_t i = 0; i < size; ++i) product[i] = from[i] * (in[i] - centre) * factor;
      if (result == nullptr) continue;
      const auto offset = static_cast<T>(funcs::Dot(from, scales, size) / size);
      const auto tilt = static_cast<T>(funcs::Dot<T>(product, scales, size) / size * factor);
      T* to = result + row * size;
      for (int64_t i = 0; i < size; ++i) {
        to[i] = (from[i] * scales[i] - offset - (in[i] - centre) * tilt) * factor;
      }
    }
  });
  if (scale_grad != nullptr) funcs::SumInto(dev_ctx, products, parameter_strides, scale_grad);
}

// What one channel of one sample needs, and adds up.
template <typename T>
struct Channel {
  T mean;
  T factor;  // 1 / deviation.
  T offset = 0;
  T tilt = 0;
  double sum = 0;      // Of Y@GRAD.
  double product = 0;  // Of Y@GRAD * n.
};

// Calls `visit(c, i)` for each element i of a sample, in the order of memory.
template <typename Visit>
void ForEachElement(const AxisSplit& sample, int64_t first, const Visit& visit) {
  for (int64_t outer = 0; outer < sample.outer; ++outer) {
    for (int64_t c = 0; c < sample.size; ++c, first += sample.inner) {
      for (int64_t i = first; i < first + sample.inner; ++i) visit(c, i);
    }
  }
}

template <typename T>
void SumOverSamples(const CPUContext& dev_ctx, const Channel<T>* channels, int64_t samples,
                    double Channel<T>::*field, DenseTensor* out) {
  if (out == nullptr) return;
  T* sums = dev_ctx.Alloc<T>(out);
  for (int64_t c = 0; c < out->numel(); ++c) {
    double sum = 0;
    for (int64_t n = 0; n < samples; ++n) sum += channels[n * out->numel() + c].*field;
    sums[c] = static_cast<T>(sum);
  }
}

// `means` and `factors` are [N, groups].
template <typename T>
void GroupGrad(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor* scale,
               const T* means, const T* factors, const DenseTensor& y_grad, int64_t groups,
               DataFormat format, DenseTensor* x_grad, DenseTensor* scale_grad,
               DenseTensor* bias_grad) {
  const int64_t samples = x.dims()[0];
  AxisSplit sample = SplitAtAxis(x, ChannelAxis(format, x.rank()));
  sample.outer /= std::max<int64_t>(samples, 1);
  const int64_t width = sample.size / groups;
  const int64_t group_size = sample.outer * width * sample.inner;
  ScratchGuard scratch(dev_ctx);
  const T* scales = ScalesOrOnes<T>(scale, sample.size, &scratch);
  auto* all_channels = scratch.Alloc<Channel<T>>(samples * sample.size);
  const T* in = x.data<T>();
  const T* from = y_grad.data<T>();
  T* to = funcs::AllocOrNull<T>(dev_ctx, x_grad);

  const auto one_sample = [&](int64_t n) {
    Channel<T>* channels = all_channels + n * sample.size;
    for (int64_t c = 0; c < sample.size; ++c) {
      channels[c] = {means[n * groups + c / width], factors[n * groups + c / width]};
    }
    ForEachElement(sample, n * groups * group_size, [&](int64_t c, int64_t i) {
      channels[c].sum += from[i];
      channels[c].product += from[i] * (in[i] - channels[c].mean) * channels[c].factor;
    });
    if (to == nullptr) return;
    for (int64_t first = 0; first < sample.size; first += width) {
      double sum = 0;
      double product = 0;
      for (int64_t c = first; c < first + width; ++c) {
        sum += channels[c].sum * scales[c];
        product += channels[c].product * scales[c];
      }
      for (int64_t c = first; c < first + width; ++c) {
        channels[c].offset = static_cast<T>(sum / group_size);
        channels[c].tilt = static_cast<T>(product / group_size * channels[c].factor);
      }
    }
    ForEachElement(sample, n * groups * group_size, [&](int64_t c, int64_t i) {
      const Channel<T>& channel = channels[c];
      to[i] = (from[i] * scales[c] - channel.offset - (in[i] - channel.mean) * channel.tilt) *
              channel.factor;
    });
  };
  dev_ctx.ParallelFor(samples, 4 * groups * group_size, [&](int64_t begin, int64_t end) {
    for (int64_t n = begin; n < end; ++n) one_sample(n);
  });
  SumOverSamples(dev_ctx, all_channels, samples, &Channel<T>::product, scale_grad);
  SumOverSamples(dev_ctx, all_channels, samples, &Channel<T>::sum, bias_grad);
}

template <typename T, typename Context>
void GroupNormGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor* scale,
                         const DenseTensor* /*bias*/, const DenseTensor& mean,
                         const DenseTensor& variance, const DenseTensor& y_grad, float epsilon,
                         int groups, DataFormat format, DenseTensor* x_grad,
                         DenseTensor* scale_grad, DenseTensor* bias_grad) {
  ScratchGuard scratch(dev_ctx);
  T* factors = scratch.Alloc<T>(variance.numel());
  std::transform(variance.data<T>(), variance.data<T>() + variance.numel(), factors,
                 [=](T value) { return InverseDeviation(value, epsilon); });
  GroupGrad<T>(dev_ctx, x, scale, mean.data<T>(), factors, y_grad, groups, format, x_grad,
               scale_grad, bias_grad);
}

template <typename T, typename Context>
void InstanceNormGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor* scale,
                            const DenseTensor& saved_mean, const DenseTensor& saved_variance,
                            const DenseTensor& y_grad, float /*epsilon*/, DenseTensor* x_grad,
                            DenseTensor* scale_grad, DenseTensor* bias_grad) {
  GroupGrad<T>(dev_ctx, x, scale, saved_mean.data<T>(), saved_variance.data<T>(), y_grad,
               x.dims()[1], DataFormat::kChannelsFirst, x_grad, scale_grad, bias_grad);
}

}  // namespace

PD_REGISTER_KERNEL(layer_norm_grad, CPU, ALL_LAYOUT, LayerNormGradKernel, float, double) {}
PD_REGISTER_KERNEL(group_norm_grad, CPU, ALL_LAYOUT, GroupNormGradKernel, float, double) {}
PD_REGISTER_KERNEL(group_norm_grad, CPU, NHWC, GroupNormGradKernel, float) {}
PD_REGISTER_KERNEL(instance_norm_grad, CPU, ALL_LAYOUT, InstanceNormGradKernel, float, double) {}
PD_REGISTER_KERNEL(instance_norm_grad, CPU, NHWC, InstanceNormGradKernel, float) {}

}  // namespace skiff::phi
