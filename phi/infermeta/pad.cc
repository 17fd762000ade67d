#include "skiff/phi/infermeta/pad.h"

#include <algorithm>
#include <limits>

#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/window.h"

namespace skiff::phi {

Margins TensorMargins(const IntArray& paddings) {
  Margins margins;
  for (size_t i = 0; i < paddings.size(); i += 2) {
    margins.before.push_back(paddings[i]);
    margins.after.push_back(paddings[i + 1]);
  }
  return margins;
}

Margins ImageMargins(const IntArray& paddings, DataFormat format) {
  const int rank = static_cast<int>(paddings.size()) / 2 + 2;
  const auto side = [&](int end) {
    // pad2d starts from the height, but pad3d from the width.
    const ImageAxes axes =
        rank == 4 ? ImageAxes{0, 0, {0, paddings[end], paddings[2 + end]}}
                  : ImageAxes{0, 0, {paddings[4 + end], paddings[2 + end], paddings[end]}};
    return FromImageAxes(axes, rank, format);
  };
  return {side(0), side(1)};
}

namespace {

int64_t PaddedSize(int64_t size, int64_t before, int64_t after, PadMode mode, MetaConfig config) {
  // -1 crops, but may also stand for a padding that a tensor will give.
  const bool pending = !config.is_runtime && (before == kUnknownDim || after == kUnknownDim);
  if (size == kUnknownDim || pending) return kUnknownDim;
  constexpr int64_t kLimit = std::numeric_limits<int32_t>::max();
  const int64_t most = std::max(before, after);
  PADDLE_ENFORCE(
      most <= kLimit && std::min(before, after) >= -kLimit && size + before + after >= 0,
      errors::InvalidArgument("a size of %d cannot be padded by %d and %d", size, before, after));
  if (most > 0) {
    PADDLE_ENFORCE(
        mode == PadMode::kConstant || size > 0,
        errors::InvalidArgument("an empty dimension can be padded only with a constant"));
    PADDLE_ENFORCE(
        mode != PadMode::kReflect || most < size,
        errors::InvalidArgument("a size of %d is too small to reflect by %d", size, most));
  }
  return size + before + after;
}

void SetPadded(const MetaTensor& x, const Margins& margins, PadMode mode, MetaConfig config,
               MetaTensor* out) {
  DDim dims = x.dims();
  for (int axis = 0; axis < dims.size(); ++axis) {
    dims[axis] = PaddedSize(dims[axis], margins.before[axis], margins.after[axis], mode, config);
  }
  SetMeta(out, x.dtype(), dims);
  if (x.rank() > 0 && dims[0] == x.dims()[0]) out->share_lod(x);
}

void PadInferMeta(const MetaTensor& x, const IntArray& paddings, const Scalar& /*value*/,
                  MetaTensor* out, MetaConfig config) {
  PADDLE_ENFORCE_EQ(std::ssize(paddings), int64_t{2} * x.rank(),
                    errors::InvalidArgument("paddings must have two numbers for each dimension of "
                                            "%s, but is %s",
                                            x.dims(), paddings));
  SetPadded(x, TensorMargins(paddings), PadMode::kConstant, config, out);
}

void PadGradInferMeta(const MetaTensor& out_grad, const IntArray& paddings, const Scalar& value,
                      MetaTensor* x_grad, MetaConfig config) {
  IntArray crops = paddings;
  for (int64_t& crop : crops) crop = -crop;
  PadInferMeta(out_grad, crops, value, x_grad, config);
}

void PadImageInferMeta(const MetaTensor& x, const IntArray& paddings, PadMode mode,
                       const Scalar& /*value*/, DataFormat format, MetaTensor* out,
                       MetaConfig config) {
  const Margins margins = ImageMargins(paddings, format);
  CheckRank("X", x, margins.before.size());
  SetPadded(x, margins, mode, config, out);
}

}  // namespace

PD_REGISTER_INFER_META_FN(pad, PadInferMeta);
PD_REGISTER_INFER_META_FN(pad_image, PadImageInferMeta);
PD_REGISTER_INFER_META_FN(pad_grad, PadGradInferMeta);

}  // namespace skiff::phi
