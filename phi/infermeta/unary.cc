#include "skiff/phi/infermeta/unary.h"

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

void PredicateInferMeta(const MetaTensor& x, MetaTensor* out) {
  out->share_meta(x);
  out->set_dtype(DataType::BOOL);
}

// For functions that take integers too, and give float32 for them.
void RealResultInferMeta(const MetaTensor& x, MetaTensor* out) {
  out->share_meta(x);
  if (IsInteger(x.dtype())) out->set_dtype(DataType::FLOAT32);
}

void PReluInferMeta(const MetaTensor& x, const MetaTensor& alpha, PReluMode mode, DataFormat format,
                    MetaTensor* out) {
  CheckDataType("Alpha", alpha, x.dtype());
  int64_t slopes = 1;
  if (mode == PReluMode::kChannel) {
    CheckMinRank("X", x, 2);
    slopes = x.dims()[ChannelAxis(format, x.rank())];
  } else if (mode == PReluMode::kElement) {
    CheckMinRank("X", x, 1);
    slopes = x.dims().Product(1, x.rank());
  }
  CheckNumel("Alpha", alpha, slopes);
  out->share_meta(x);
}

void ClipInferMeta(const MetaTensor& x, const Scalar& min, const Scalar& max, MetaTensor* out) {
  PADDLE_ENFORCE(!(min.to<double>() > max.to<double>()),
                 errors::InvalidArgument("min (%s) must not exceed max (%s)", min, max));
  out->share_meta(x);
}

void IncrementInferMeta(const MetaTensor& x, const Scalar& /*step*/, MetaTensor* out) {
  CheckNumel("X", x, 1);
  out->share_meta(x);
}

}  // namespace

PD_REGISTER_INFER_META_FN(relu, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(relu6, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(hard_swish, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(sigmoid, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(swish, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(silu, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(tanh, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(logsigmoid, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(softsign, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(tanh_shrink, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(gelu, UnchangedWithAttributes<bool>);
PD_REGISTER_INFER_META_FN(leaky_relu, UnchangedWithAttributes<float>);
PD_REGISTER_INFER_META_FN(elu, UnchangedWithAttributes<float>);
PD_REGISTER_INFER_META_FN(celu, UnchangedWithAttributes<float>);
PD_REGISTER_INFER_META_FN(mish, UnchangedWithAttributes<float>);
PD_REGISTER_INFER_META_FN(hard_shrink, UnchangedWithAttributes<float>);
PD_REGISTER_INFER_META_FN(softshrink, UnchangedWithAttributes<float>);
PD_REGISTER_INFER_META_FN(brelu, (UnchangedWithAttributes<float, float>));
PD_REGISTER_INFER_META_FN(hard_sigmoid, (UnchangedWithAttributes<float, float>));
PD_REGISTER_INFER_META_FN(selu, (UnchangedWithAttributes<float, float>));
PD_REGISTER_INFER_META_FN(softplus, (UnchangedWithAttributes<float, float>));
PD_REGISTER_INFER_META_FN(stanh, (UnchangedWithAttributes<float, float>));
PD_REGISTER_INFER_META_FN(thresholded_relu, (UnchangedWithAttributes<float, float>));
PD_REGISTER_INFER_META_FN(prelu, PReluInferMeta);

PD_REGISTER_INFER_META_FN(abs, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(sign, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(ceil, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(floor, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(square, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(sqrt, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(rsqrt, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(reciprocal, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(erf, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(sin, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(cos, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(tan, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(asin, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(acos, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(atan, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(sinh, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(cosh, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(asinh, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(acosh, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(atanh, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(bitwise_not, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(exp, RealResultInferMeta);
PD_REGISTER_INFER_META_FN(expm1, RealResultInferMeta);
PD_REGISTER_INFER_META_FN(log, RealResultInferMeta);
PD_REGISTER_INFER_META_FN(log2, RealResultInferMeta);
PD_REGISTER_INFER_META_FN(log10, RealResultInferMeta);
PD_REGISTER_INFER_META_FN(log1p, RealResultInferMeta);
PD_REGISTER_INFER_META_FN(logical_not, PredicateInferMeta);
PD_REGISTER_INFER_META_FN(isnan_v2, PredicateInferMeta);
PD_REGISTER_INFER_META_FN(isinf_v2, PredicateInferMeta);
PD_REGISTER_INFER_META_FN(isfinite_v2, PredicateInferMeta);
PD_REGISTER_INFER_META_FN(round, (UnchangedWithAttributes<int, bool>));
PD_REGISTER_INFER_META_FN(pow, UnchangedWithAttributes<const Scalar&>);
PD_REGISTER_INFER_META_FN(scale, (UnchangedWithAttributes<const Scalar&, const Scalar&, bool>));
PD_REGISTER_INFER_META_FN(clip, ClipInferMeta);
PD_REGISTER_INFER_META_FN(increment, IncrementInferMeta);
PD_REGISTER_INFER_META_FN(step_grad, UnchangedInferMeta);

}  // namespace skiff::phi
