#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

void AffineChannelInferMeta(const MetaTensor& x, const MetaTensor& scale, const MetaTensor& bias,
                            DataFormat format, MetaTensor* out) {
  CheckMinRank("X", x, 2);
  const int64_t channels = x.dims()[ChannelAxis(format, x.rank())];
  CheckDims("Scale", scale, {channels});
  CheckDims("Bias", bias, {channels});
  CheckDataType("Scale", scale, x.dtype());
  CheckDataType("Bias", bias, x.dtype());
  out->share_meta(x);
}

}  // namespace

PD_REGISTER_INFER_META_FN(affine_channel, AffineChannelInferMeta);
PD_REGISTER_INFER_META_FN(fused_affine_relu, AffineChannelInferMeta);

}  // namespace skiff::phi
