#include "skiff/phi/infermeta/batch_norm.h"
#include "skiff/phi/infermeta/operands.h"

namespace skiff::phi {
namespace {

// Returns the number of channels.
int64_t CheckPerChannel(const MetaTensor& x, const MetaTensor* scale, const MetaTensor* bias,
                        DataFormat format) {
  CheckMinRank("X", x, 2);
  const int64_t channels = x.dims()[ChannelAxis(format, x.rank())];
  CheckParameter("Scale", scale, x, channels);
  CheckParameter("Bias", bias, x, channels);
  return channels;
}

void BatchNormInferMeta(const MetaTensor& x, const MetaTensor* scale, const MetaTensor* bias,
                        const MetaTensor& mean, const MetaTensor& variance, bool /*is_test*/,
                        float /*momentum*/, float /*epsilon*/, DataFormat format,
                        bool /*use_global_stats*/, bool /*trainable_statistics*/, MetaTensor* y,
                        MetaTensor* mean_out, MetaTensor* variance_out, MetaTensor* saved_mean,
                        MetaTensor* saved_variance) {
  const int64_t channels = CheckPerChannel(x, scale, bias, format);
  CheckParameter("Mean", &mean, x, channels);
  CheckParameter("Variance", &variance, x, channels);
  y->share_meta(x);
  for (MetaTensor* statistic : {mean_out, variance_out, saved_mean, saved_variance}) {
    SetMeta(statistic, x.dtype(), {mean.numel()});
  }
}

void BatchNormGradInferMeta(const MetaTensor& x, const MetaTensor* scale, const MetaTensor* bias,
                            const MetaTensor* mean, const MetaTensor* variance,
                            const MetaTensor* saved_mean, const MetaTensor* saved_variance,
                            const MetaTensor& y_grad, bool is_test, float /*momentum*/,
                            float /*epsilon*/, DataFormat format, bool use_global_stats,
                            bool trainable_statistics, MetaTensor* x_grad, MetaTensor* scale_grad,
                            MetaTensor* bias_grad) {
  const int64_t channels = CheckPerChannel(x, scale, bias, format);
  CheckParameter("Mean", mean, x, channels);
  CheckParameter("Variance", variance, x, channels);
  CheckParameter("SavedMean", saved_mean, x, channels);
  CheckParameter("SavedVariance", saved_variance, x, channels);
  CheckOperand("Y@GRAD", &y_grad, x, x.dims());
  PADDLE_ENFORCE(
      (mean == nullptr) == (variance == nullptr) &&
          (saved_mean == nullptr) == (saved_variance == nullptr),
      errors::InvalidArgument("each mean needs its variance, and each variance its mean"));
  PADDLE_ENFORCE(mean != nullptr || saved_mean != nullptr ||
                     !UsesStoredStatistics(is_test, use_global_stats, trainable_statistics),
                 errors::NotFound("the running statistics, Mean and Variance, are missing"));
  if (x_grad != nullptr) x_grad->share_meta(x);
  SetMeta(scale_grad, x.dtype(), scale != nullptr ? scale->dims() : DDim{channels});
  SetMeta(bias_grad, x.dtype(), bias != nullptr ? bias->dims() : DDim{channels});
}

void LayerNormInferMeta(const MetaTensor& x, const MetaTensor* scale, const MetaTensor* bias,
                        float /*epsilon*/, int begin_norm_axis, MetaTensor* y, MetaTensor* mean,
                        MetaTensor* variance) {
  CheckMinRank("X", x, 1);
  const int axis = NormalizeAxis(begin_norm_axis, x.rank());
  const int64_t row_size = x.dims().Product(axis, x.rank());
  CheckParameter("Scale", scale, x, row_size);
  CheckParameter("Bias", bias, x, row_size);
  y->share_meta(x);
  SetMeta(mean, x.dtype(), x.dims().Slice(0, axis));
  SetMeta(variance, x.dtype(), x.dims().Slice(0, axis));
}

void GroupNormInferMeta(const MetaTensor& x, const MetaTensor* scale, const MetaTensor* bias,
                        float /*epsilon*/, int groups, DataFormat format, MetaTensor* y,
                        MetaTensor* mean, MetaTensor* variance) {
  const int64_t channels = CheckPerChannel(x, scale, bias, format);
  PADDLE_ENFORCE(channels == kUnknownDim || (channels >= groups && channels % groups == 0),
                 errors::InvalidArgument("%d channels do not make %d groups", channels, groups));
  y->share_meta(x);
  SetMeta(mean, x.dtype(), {x.dims()[0], groups});
  SetMeta(variance, x.dtype(), {x.dims()[0], groups});
}

void InstanceNormInferMeta(const MetaTensor& x, const MetaTensor* scale, const MetaTensor* bias,
                           float /*epsilon*/, MetaTensor* y, MetaTensor* saved_mean,
                           MetaTensor* saved_variance) {
  CheckPerChannel(x, scale, bias, DataFormat::kChannelsFirst);
  // The gradient of Bias takes its shape from Scale.
  if (scale != nullptr && bias != nullptr) CheckDims("Bias", *bias, scale->dims());
  y->share_meta(x);
  SetMeta(saved_mean, x.dtype(), {x.dims().Product(0, 2)});
  SetMeta(saved_variance, x.dtype(), {x.dims().Product(0, 2)});
}

}  // namespace

PD_REGISTER_INFER_META_FN(batch_norm, BatchNormInferMeta);
PD_REGISTER_INFER_META_FN(batch_norm_grad, BatchNormGradInferMeta);
PD_REGISTER_INFER_META_FN(layer_norm, LayerNormInferMeta);
PD_REGISTER_INFER_META_FN(group_norm, GroupNormInferMeta);
PD_REGISTER_INFER_META_FN(instance_norm, InstanceNormInferMeta);

}  // namespace skiff::phi
