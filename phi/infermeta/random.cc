#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/unary.h"

namespace skiff::phi {
namespace {

void InitializerInferMeta(const IntArray& shape, DataType dtype, int /*seed*/, float /*first*/,
                          float /*second*/, MetaTensor* out) {
  SetMeta(out, dtype, DDim(shape));
}

void DropoutInferMeta(const MetaTensor& x, const MetaTensor* seed_tensor, float /*probability*/,
                      DropoutMode /*mode*/, bool /*is_test*/, bool /*fix_seed*/, int /*seed*/,
                      MetaTensor* out, MetaTensor* mask) {
  if (seed_tensor != nullptr) CheckNumel("Seed", *seed_tensor, 1);
  out->share_meta(x);
  SetMeta(mask, DataType::UINT8, x.dims());
}

void SeedInferMeta(int /*seed*/, MetaTensor* out) { SetMeta(out, DataType::INT32, {1}); }

}  // namespace

PD_REGISTER_INFER_META_FN(uniform, InitializerInferMeta);
PD_REGISTER_INFER_META_FN(gaussian, InitializerInferMeta);
PD_REGISTER_INFER_META_FN(truncated_gaussian_random, InitializerInferMeta);
PD_REGISTER_INFER_META_FN(dropout, DropoutInferMeta);
PD_REGISTER_INFER_META_FN(seed, SeedInferMeta);

}  // namespace skiff::phi
