#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

void LrnInferMeta(const MetaTensor& x, int n, float /*k*/, float /*alpha*/, float /*beta*/,
                  DataFormat /*format*/, MetaTensor* out, MetaTensor* base) {
  CheckRank("X", x, 4);
  PADDLE_ENFORCE_EQ(n % 2, 1, errors::InvalidArgument("n must be odd, not %d", n));
  out->share_meta(x);
  SetMeta(base, x.dtype(), x.dims());
}

}  // namespace

PD_REGISTER_INFER_META_FN(lrn, LrnInferMeta);

}  // namespace skiff::phi
