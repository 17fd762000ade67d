#include "skiff/phi/infermeta/interpolate.h"

#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/window.h"

namespace skiff::phi {

std::array<float, 3> ScalesByRole(const std::vector<float>& scale, int axes) {
  std::array<float, 3> scales{};
  if (scale.empty()) return scales;
  PADDLE_ENFORCE(
      scale.size() == 1 || std::ssize(scale) >= axes,
      errors::InvalidArgument("scale is %s, but X has %d spatial dimensions", scale, axes));
  for (int i = 0; i < axes; ++i) scales[3 - axes + i] = scale[scale.size() == 1 ? 0 : i];
  return scales;
}

namespace {

void CheckRankFitsMethod(const MetaTensor& x, InterpolationMethod method) {
  if (method == InterpolationMethod::kNearest) {
    PADDLE_ENFORCE(x.rank() >= 3 && x.rank() <= 5,
                   errors::InvalidArgument("X must have rank 3 to 5, but has shape %s", x.dims()));
  } else if (method == InterpolationMethod::kLinear) {
    CheckRank("X", x, 3);
  } else {
    CheckRank("X", x, method == InterpolationMethod::kTrilinear ? 5 : 4);
  }
}

// The product is rounded to float before it is truncated, as in Paddle: 10 * 0.7F gives 7, not 6.
int64_t ScaleSize(int64_t size, float scale) {
  if (size == kUnknownDim) return kUnknownDim;
  const float scaled = static_cast<float>(size) * scale;
  PADDLE_ENFORCE_LT(scaled, 0x1p31F,
                    errors::InvalidArgument("the size %d scaled by %f is too large", size, scale));
  return static_cast<int64_t>(scaled);
}

void InterpolateInferMeta(const MetaTensor& x, const IntArray& size_list, const IntArray& out_size,
                          const std::vector<float>& scale, int out_d, int out_h, int out_w,
                          DataFormat format, InterpolationMethod method, bool /*align_corners*/,
                          int /*align_mode*/, bool /*step_from_scale*/, MetaTensor* out,
                          MetaConfig config) {
  CheckRankFitsMethod(x, method);
  const int axes = x.rank() - 2;
  const IntArray& given = size_list.empty() ? out_size : size_list;
  PADDLE_ENFORCE(
      given.empty() || std::ssize(given) == axes,
      errors::InvalidArgument("the size is %s, but X has %d spatial dimensions", given, axes));
  const std::array<float, 3> scales =
      size_list.empty() ? ScalesByRole(scale, axes) : std::array<float, 3>{};
  const std::array<int64_t, 3> fixed = {out_d, out_h, out_w};

  ImageAxes sizes = ToImageAxes(x.dims(), format);
  for (int i = 0; i < axes; ++i) {
    const int role = 3 - axes + i;
    int64_t& size = sizes.spatial[role];
    PADDLE_ENFORCE_NE(size, 0,
                      errors::InvalidArgument("X, of shape %s, has no pixels to sample", x.dims()));
    if (!given.empty()) {
      size = given[i];
    } else if (scales[role] > 0) {
      size = ScaleSize(size, scales[role]);
    } else {
      // A negative scale may stand for one that a tensor will give.
      size = scales[role] < 0 && !config.is_runtime ? kUnknownDim : fixed[role];
    }
    PADDLE_ENFORCE(
        size > 0 || (size == kUnknownDim && !config.is_runtime),
        errors::InvalidArgument("the output's sizes must be positive, but one is %d", size));
  }
  SetMeta(out, x.dtype(), FromImageAxes(sizes, x.rank(), format));
}

}  // namespace

PD_REGISTER_INFER_META_FN(interpolate, InterpolateInferMeta);

}  // namespace skiff::phi
