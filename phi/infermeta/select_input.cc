#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

void SelectInputInferMeta(MetaTensorList x, int index, MetaTensor* out, MetaConfig config) {
  if (!config.is_runtime) {
    // A branch that has no result gives a placeholder of any dtype; the declaration then decides.
    for (const MetaTensor* branch : x) {
      if (branch->dtype() != x[0]->dtype()) return out->set_rank_known(false);
    }
    out->set_dtype(x[0]->dtype());
    return out->set_rank_known(false);
  }
  PADDLE_ENFORCE_LT(index, x.size(),
                    errors::OutOfRange("Mask is %d, but there are %d branches", index, x.size()));
  PADDLE_ENFORCE(x[index]->type() != TensorType::kDense || x[index]->dtype() != DataType::UNDEFINED,
                 errors::PreconditionNotMet("Mask chooses branch %d, which has not run", index));
  out->share_meta(*x[index]);
}

}  // namespace

PD_REGISTER_INFER_META_FN(select_input, SelectInputInferMeta);

}  // namespace skiff::phi
