#include "skiff/phi/infermeta/loss.h"

#include "skiff/phi/infermeta/operands.h"

namespace skiff::phi {
namespace {

void BceLossInferMeta(const MetaTensor& x, const MetaTensor& label, MetaTensor* out) {
  CheckOperand("Label", &label, x, x.dims());
  out->share_meta(x);
}

void SigmoidCrossEntropyInferMeta(const MetaTensor& x, const MetaTensor& label,
                                  const MetaTensor* pos_weight, bool /*normalize*/,
                                  int /*ignore_index*/, bool /*weigh_all*/, MetaTensor* out) {
  CheckOperand("pos_weight", pos_weight, x, x.dims());
  BceLossInferMeta(x, label, out);
}

void KlDivLossInferMeta(const MetaTensor& x, const MetaTensor& target, LossReduction reduction,
                        bool /*log_target*/, MetaTensor* loss) {
  CheckOperand("Target", &target, x, x.dims());
  SetMeta(loss, x.dtype(), reduction == LossReduction::kNone ? x.dims() : DDim());
}

void NllLossInferMeta(const MetaTensor& x, const MetaTensor& label, const MetaTensor* weight,
                      int64_t /*ignore_index*/, LossReduction reduction, MetaTensor* out,
                      MetaTensor* total_weight) {
  CheckMinRank("X", x, 2);
  DDim dims = x.dims();
  dims.Erase(1);
  // Paddle also takes a column of labels.
  x.rank() == 2 ? CheckNumel("Label", label, dims[0]) : CheckDims("Label", label, dims);
  CheckIsInteger("Label", label);
  CheckParameter("Weight", weight, x, x.dims()[1]);
  SetMeta(out, x.dtype(), reduction == LossReduction::kNone ? dims : DDim());
  SetMeta(total_weight, x.dtype(), {});
}

void HuberLossInferMeta(const MetaTensor& x, const MetaTensor& y, float /*delta*/, MetaTensor* out,
                        MetaTensor* residual) {
  CheckOperand("Y", &y, x, x.dims());
  out->share_meta(x);
  residual->share_meta(x);
}

void LabelSmoothInferMeta(const MetaTensor& x, const MetaTensor* prior, float /*epsilon*/,
                          MetaTensor* out) {
  CheckMinRank("X", x, 1);
  CheckParameter("PriorDist", prior, x, x.dims().back());
  out->share_meta(x);
}

}  // namespace

PD_REGISTER_INFER_META_FN(sigmoid_cross_entropy_with_logits, SigmoidCrossEntropyInferMeta);
PD_REGISTER_INFER_META_FN(bce_loss, BceLossInferMeta);
PD_REGISTER_INFER_META_FN(kldiv_loss, KlDivLossInferMeta);
PD_REGISTER_INFER_META_FN(nll_loss, NllLossInferMeta);
PD_REGISTER_INFER_META_FN(huber_loss, HuberLossInferMeta);
PD_REGISTER_INFER_META_FN(label_smooth, LabelSmoothInferMeta);

}  // namespace skiff::phi
