#include <bit>

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

DDim Upsampled(const MetaTensor& x, int scale, int window) {
  CheckRank("X", x, 4);
  const DDim& dims = x.dims();
  const int taps = window * window;
  PADDLE_ENFORCE(std::has_single_bit(static_cast<unsigned>(scale)) && window % 2 == 1,
                 errors::InvalidArgument(
                     "the scale %d must be a power of two, and the window %d odd", scale, window));
  PADDLE_ENFORCE(dims[1] == kUnknownDim || dims[1] % taps == 0,
                 errors::InvalidArgument("X, of shape %s, does not hold %d taps", dims, taps));
  PADDLE_ENFORCE(dims[2] != 0 && dims[3] != 0,
                 errors::InvalidArgument("X, of shape %s, has no pixels to sample", dims));
  return {dims[0], dims[1] == kUnknownDim ? kUnknownDim : dims[1] / taps,
          MultiplyDims(dims[2], scale), MultiplyDims(dims[3], scale)};
}

void CheckSameImages(const DDim& a, const DDim& b) {
  PADDLE_ENFORCE(MayEqual({a[0], a[2], a[3]}, {b[0], b[2], b[3]}),
                 errors::InvalidArgument("images of shapes %s and %s cannot be joined", a, b));
}

void FusedUpsampleInferMeta(MetaTensorList x, const MetaTensor* addend, const MetaTensor* gate,
                            const MetaTensor* like, const std::vector<int>& scales, int window,
                            MetaTensor* out) {
  PADDLE_ENFORCE(!x.empty() && std::ssize(scales) == x.size(),
                 errors::InvalidArgument("there must be one scale for each X"));
  DDim dims = Upsampled(*x[0], scales[0], window);
  const DDim any_with_channels = {kUnknownDim, dims[1], kUnknownDim, kUnknownDim};
  for (int i = 1; i < x.size(); ++i) {
    const DDim part = Upsampled(*x[i], scales[i], window);
    CheckDataType("X", *x[i], x[0]->dtype());
    CheckDims("X", *x[i], {kUnknownDim, x[0]->dims()[1], kUnknownDim, kUnknownDim});
    CheckSameImages(dims, part);
  }
  if (like != nullptr) {
    CheckRank("Like", *like, 4);
    CheckSameImages(dims, like->dims());
  }
  if (gate != nullptr) {
    PADDLE_ENFORCE_NOT_NULL(addend, errors::InvalidArgument("Gate needs an Addend"));
    CheckDims("Gate", *gate, {kUnknownDim, dims[1], 1, 1});
  }
  for (const MetaTensor* operand : {addend, gate}) {
    if (operand == nullptr) continue;
    CheckDims("Addend", *operand, any_with_channels);
    CheckDataType("Addend", *operand, x[0]->dtype());
    dims = BroadcastDims(dims, operand->dims());
  }
  SetMeta(out, x[0]->dtype(), dims);
  if (addend != nullptr) out->share_lod(*addend);
}

}  // namespace

PD_REGISTER_INFER_META_FN(fused_upsample, FusedUpsampleInferMeta);

}  // namespace skiff::phi
