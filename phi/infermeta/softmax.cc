#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

void SoftmaxInferMeta(const MetaTensor& x, int axis, MetaTensor* out) {
  NormalizeAxis(axis, x.rank());
  out->share_meta(x);
}

void CrossEntropyWithSoftmaxInferMeta(const MetaTensor& logits, const MetaTensor& label,
                                      bool soft_label, bool /*use_softmax*/, int /*ignore_index*/,
                                      int axis, MetaTensor* softmax, MetaTensor* loss) {
  CheckMinRank("Logits", logits, 1);
  DDim loss_dims = logits.dims();
  loss_dims[NormalizeAxis(axis, logits.rank())] = 1;
  if (soft_label) {
    CheckDims("Label", label, logits.dims());
    CheckDataType("Label", label, logits.dtype());
  } else {
    CheckDims("Label", label, loss_dims);
    CheckIsInteger("Label", label);
  }
  softmax->share_meta(logits);
  loss->share_meta(logits);
  loss->set_dims(loss_dims);
}

}  // namespace

PD_REGISTER_INFER_META_FN(softmax, SoftmaxInferMeta);
PD_REGISTER_INFER_META_FN(log_softmax, SoftmaxInferMeta);
PD_REGISTER_INFER_META_FN(cross_entropy_with_softmax, CrossEntropyWithSoftmaxInferMeta);

}  // namespace skiff::phi
