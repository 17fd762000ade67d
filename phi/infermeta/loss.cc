#include "skiff/phi/infermeta/loss.h"

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

void CheckLike(const char* name, const MetaTensor& tensor, const MetaTensor& x) {
  CheckDims(name, tensor, x.dims());
  CheckDataType(name, tensor, x.dtype());
}

void CheckPerClass(const char* name, const MetaTensor* tensor, const MetaTensor& x, int axis) {
  if (tensor == nullptr) return;
  CheckNumel(name, *tensor, x.dims()[axis]);
  CheckDataType(name, *tensor, x.dtype());
}

void BceLossInferMeta(const MetaTensor& x, const MetaTensor& label, MetaTensor* out) {
  CheckLike("Label", label, x);
  out->share_meta(x);
}

void SigmoidCrossEntropyInferMeta(const MetaTensor& x, const MetaTensor& label,
                                  const MetaTensor* pos_weight, bool /*normalize*/,
                                  int /*ignore_index*/, bool /*weigh_all*/, MetaTensor* out) {
  if (pos_weight != nullptr) CheckLike("pos_weight", *pos_weight, x);
  BceLossInferMeta(x, label, out);
}

void KlDivLossInferMeta(const MetaTensor& x, const MetaTensor& target, LossReduction reduction,
                        bool /*log_target*/, MetaTensor* loss) {
  CheckLike("Target", target, x);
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
  CheckPerClass("Weight", weight, x, 1);
  SetMeta(out, x.dtype(), reduction == LossReduction::kNone ? dims : DDim());
  SetMeta(total_weight, x.dtype(), {});
}

void HuberLossInferMeta(const MetaTensor& x, const MetaTensor& y, float /*delta*/, MetaTensor* out,
                        MetaTensor* residual) {
  CheckLike("Y", y, x);
  out->share_meta(x);
  residual->share_meta(x);
}

void LabelSmoothInferMeta(const MetaTensor& x, const MetaTensor* prior, float /*epsilon*/,
                          MetaTensor* out) {
  CheckMinRank("X", x, 1);
  CheckPerClass("PriorDist", prior, x, x.rank() - 1);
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
