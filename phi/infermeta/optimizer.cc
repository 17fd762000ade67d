#include "skiff/phi/infermeta/optimizer.h"

#include "skiff/phi/infermeta/operands.h"

namespace skiff::phi {
namespace {

void CheckLike(const char* name, const MetaTensor& x, const MetaTensor& param) {
  CheckDataType(name, x, param.dtype());
  // Paddle gives a 0-D parameter states of the shape [1].
  param.rank() + x.rank() <= 1 ? CheckNumel(name, x, param.numel())
                               : CheckDims(name, x, param.dims());
}

void InferState(const char* name, const MetaTensor& state, const MetaTensor& param,
                MetaTensor* out) {
  CheckLike(name, state, param);
  out->share_meta(state);
}

void InferPower(const char* name, const MetaTensor& power, const MetaTensor& param,
                MetaTensor* out) {
  CheckParameter(name, &power, param, 1);
  out->share_meta(power);
}

void SgdInferMeta(const MetaTensor& param, const MetaTensor& grad, const MetaTensor& learning_rate,
                  MetaTensor* param_out) {
  CheckLike("Grad", grad, param);
  CheckNumel("LearningRate", learning_rate, 1);
  param_out->share_meta(param);
}

void MomentumInferMeta(const MetaTensor& param, const MetaTensor& grad,
                       const MetaTensor& learning_rate, const MetaTensor& velocity, float /*mu*/,
                       bool /*use_nesterov*/, Regularization /*method*/, float /*coeff*/,
                       float /*rescale_grad*/, MetaTensor* param_out, MetaTensor* velocity_out) {
  SgdInferMeta(param, grad, learning_rate, param_out);
  InferState("Velocity", velocity, param, velocity_out);
}

template <typename... Decay>
void AdamInferMeta(const MetaTensor& param, const MetaTensor& grad, const MetaTensor& learning_rate,
                   const MetaTensor& moment1, const MetaTensor& moment2, const MetaTensor& power1,
                   const MetaTensor& power2, float /*beta1*/, float /*beta2*/, float /*epsilon*/,
                   bool /*lazy_mode*/, Decay... /*unused*/, MetaTensor* param_out,
                   MetaTensor* moment1_out, MetaTensor* moment2_out, MetaTensor* power1_out,
                   MetaTensor* power2_out) {
  SgdInferMeta(param, grad, learning_rate, param_out);
  InferState("Moment1", moment1, param, moment1_out);
  InferState("Moment2", moment2, param, moment2_out);
  InferPower("Beta1Pow", power1, param, power1_out);
  InferPower("Beta2Pow", power2, param, power2_out);
}

void SquaredL2NormInferMeta(const MetaTensor& x, MetaTensor* out) { SetMeta(out, x.dtype(), {1}); }

}  // namespace

PD_REGISTER_INFER_META_FN(sgd, SgdInferMeta);
PD_REGISTER_INFER_META_FN(momentum, MomentumInferMeta);
PD_REGISTER_INFER_META_FN(adam, AdamInferMeta<>);
PD_REGISTER_INFER_META_FN(adamw, (AdamInferMeta<float, float, bool>));
PD_REGISTER_INFER_META_FN(squared_l2_norm, SquaredL2NormInferMeta);

}  // namespace skiff::phi
