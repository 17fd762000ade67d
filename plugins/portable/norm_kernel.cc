// Every norm sees its input as [samples, before, groups, width, after]. It has moments for each
// group of each sample, and a scale and a bias for each of the groups * width channels.
#include "plugins/portable/items/norm.h"
#include "plugins/portable/reduce.h"
#include "skiff/phi/infermeta/batch_norm.h"

namespace skiff::phi::portable {
namespace {

template <typename T>
class Norm {
 public:
  Norm(const CustomContext& dev_ctx, const DenseTensor& x, const DDim& dims, float epsilon)
      : dev_ctx_(dev_ctx), scratch_(dev_ctx), x_(x), dims_(dims), epsilon_(epsilon) {}

  // One of these two comes first.
  void Assume(const DenseTensor& mean, const DenseTensor& variance) {
    centres_ = mean.data<T>();
    squares_ = variance.data<T>();
  }
  void Measure() {
    centres_ = MeanOf(kElement);
    deviations_ = MeanOf(kDeviation);
    squares_ = MeanOf(kSquaredDeviation);
  }

  void Apply(const DenseTensor* scale, const DenseTensor* bias, DenseTensor* y) const {
    const Walk walk =
        MakeWalk(dims_, {StretchedStrides({dims_[0], 1, dims_[2], 1, 1}, dims_.size()),
                         StretchedStrides({dims_[2], dims_[3], 1}, dims_.size())});
    Launch<Normalize<T>>(dev_ctx_, x_.numel(), {walk, epsilon_}, x_, centres_, deviations_,
                         squares_, scale, bias, y);
  }

  // Does nothing if `out` is not wanted.
  void Write(int statistic, DenseTensor* out, const DenseTensor* running = nullptr,
             float momentum = 0) const {
    if (out == nullptr) return;
    Launch<Report<T>>(dev_ctx_, out->numel(), {statistic, epsilon_, momentum}, centres_,
                      deviations_, squares_, running, out);
  }

 private:
  const T* MeanOf(int term) {
    T* means = scratch_.Alloc<T>(dims_[0] * dims_[2]);
    const int64_t size = std::max<int64_t>(dims_[1] * dims_[3] * dims_[4], 1);
    Reduce(dev_ctx_, {kAdd, term, size}, dims_, AxisSet().set(1).set(3).set(4), x_.data<T>(),
           centres_, means);
    return means;
  }

  const CustomContext& dev_ctx_;
  ScratchGuard scratch_;
  const DenseTensor& x_;
  DDim dims_;
  float epsilon_;
  const T* centres_ = nullptr;
  const T* deviations_ = nullptr;
  const T* squares_ = nullptr;
};

template <typename T, typename Context>
void BatchNormKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor* scale,
                     const DenseTensor* bias, const DenseTensor& mean, const DenseTensor& variance,
                     bool is_test, float momentum, float epsilon, DataFormat format,
                     bool use_global_stats, bool trainable_statistics, DenseTensor* y,
                     DenseTensor* mean_out, DenseTensor* variance_out, DenseTensor* saved_mean,
                     DenseTensor* saved_variance) {
  const auto [before, channels, after] = SplitAtAxis(x, ChannelAxis(format, x.rank()));
  Norm<T> norm(dev_ctx, x, {1, before, channels, 1, after}, epsilon);
  const bool inference = UsesStoredStatistics(is_test, use_global_stats, trainable_statistics);
  const bool has_spread = x.numel() > channels;
  inference || !has_spread ? norm.Assume(mean, variance) : norm.Measure();
  if (inference || has_spread) {
    norm.Apply(scale, bias, y);
  } else {
    dev_ctx.CopyBytes(dev_ctx.Alloc(y), x.bytes(), x.nbytes());  // As Paddle does.
  }
  norm.Write(kMean, saved_mean);
  norm.Write(kInverseDeviation, saved_variance);
  norm.Write(kMean, mean_out, &mean, momentum);
  norm.Write(kVariance, variance_out, &variance, momentum);
}

template <typename T>
void NormalizeSets(const CustomContext& dev_ctx, const DenseTensor& x, const DDim& dims,
                   const DenseTensor* scale, const DenseTensor* bias, float epsilon, DenseTensor* y,
                   DenseTensor* mean, int spread_statistic, DenseTensor* spread) {
  Norm<T> norm(dev_ctx, x, dims, epsilon);
  norm.Measure();
  norm.Apply(scale, bias, y);
  norm.Write(kMean, mean);
  norm.Write(spread_statistic, spread);
}

template <typename T, typename Context>
void GroupNormKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor* scale,
                     const DenseTensor* bias, float epsilon, int groups, DataFormat format,
                     DenseTensor* y, DenseTensor* mean, DenseTensor* variance) {
  const DDim& dims = x.dims();
  const int axis = ChannelAxis(format, x.rank());
  NormalizeSets<T>(dev_ctx, x,
                   {dims[0], dims.Product(1, axis), groups, dims[axis] / groups,
                    dims.Product(axis + 1, x.rank())},
                   scale, bias, epsilon, y, mean, kVariance, variance);
}

template <typename T, typename Context>
void InstanceNormKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor* scale,
                        const DenseTensor* bias, float epsilon, DenseTensor* y,
                        DenseTensor* saved_mean, DenseTensor* saved_variance) {
  const auto [samples, channels, pixels] = SplitAtAxis(x, 1);
  NormalizeSets<T>(dev_ctx, x, {samples, 1, channels, 1, pixels}, scale, bias, epsilon, y,
                   saved_mean, kInverseDeviation, saved_variance);
}

template <typename T, typename Context>
void LayerNormKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor* scale,
                     const DenseTensor* bias, float epsilon, int begin_norm_axis, DenseTensor* y,
                     DenseTensor* mean, DenseTensor* variance) {
  const auto [rows, first, rest] = SplitAtAxis(x, begin_norm_axis);
  NormalizeSets<T>(dev_ctx, x, {rows, 1, 1, first * rest, 1}, scale, bias, epsilon, y, mean,
                   kVariance, variance);
}

}  // namespace

PD_REGISTER_PORTABLE_KERNEL(batch_norm, BatchNormKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(group_norm, GroupNormKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(instance_norm, InstanceNormKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(layer_norm, LayerNormKernel, float, double) {}

}  // namespace skiff::phi::portable
