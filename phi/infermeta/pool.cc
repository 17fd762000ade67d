#include "skiff/phi/infermeta/pool.h"

#include <algorithm>
#include <limits>

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {

WindowAxes MakePoolWindows(const MetaTensor& x, const IntArray& kernel_size,
                           const std::vector<int>& strides, const std::vector<int>& paddings,
                           PaddingAlgorithm algorithm, bool ceil_mode, bool global, bool adaptive,
                           DataFormat format) {
  const ImageAxes image = ToImageAxes(x.dims(), format);
  std::array<int64_t, 3> kernel = image.spatial;
  if (!global) std::copy_backward(kernel_size.begin(), kernel_size.end(), kernel.end());
  if (global || adaptive) algorithm = PaddingAlgorithm::kValid;
  WindowAxes axes = MakeWindows(image, kernel, strides, {}, paddings, algorithm);
  for (WindowAxis& axis : axes) {
    if (adaptive) {
      axis.output = axis.kernel;
    } else if (!global) {
      axis.output = CountWindows(axis, ceil_mode, /*fewest=*/0);
    }
  }
  return axes;
}

namespace {

void PoolInferMeta(const MetaTensor& x, const IntArray& kernel_size,
                   const std::vector<int>& strides, const std::vector<int>& paddings,
                   PaddingAlgorithm algorithm, bool ceil_mode, bool global, bool adaptive,
                   DataFormat format, PoolingType /*type*/, bool /*exclusive*/, MetaTensor* out,
                   MetaConfig config) {
  CheckRank("X", x, static_cast<int>(strides.size()) + 2);
  for (int64_t size : kernel_size) {
    PADDLE_ENFORCE(global || size > 0 || (size == kUnknownDim && !config.is_runtime),
                   errors::InvalidArgument("ksize must be positive, not %s", kernel_size));
  }
  const WindowAxes axes = MakePoolWindows(x, kernel_size, strides, paddings, algorithm, ceil_mode,
                                          global, adaptive, format);
  // Adaptive windows are placed by this product, which throws if it overflows.
  for (const WindowAxis& axis : axes) MultiplyDims(axis.input, adaptive ? axis.output : 1);
  ImageAxes sizes = ToImageAxes(x.dims(), format);
  sizes.spatial = OutputSizes(axes);
  SetMeta(out, x.dtype(), FromImageAxes(sizes, x.rank(), format));
  out->share_lod(x);
}

void MaxPoolWithIndexInferMeta(const MetaTensor& x, const IntArray& kernel_size,
                               const std::vector<int>& strides, const std::vector<int>& paddings,
                               PaddingAlgorithm algorithm, bool ceil_mode, bool global,
                               bool adaptive, MetaTensor* out, MetaTensor* mask,
                               MetaConfig config) {
  PoolInferMeta(x, kernel_size, strides, paddings, algorithm, ceil_mode, global, adaptive,
                DataFormat::kChannelsFirst, PoolingType::kMax, /*exclusive=*/true, out, config);
  PADDLE_ENFORCE_LE(
      x.dims().Product(2, x.rank()), std::numeric_limits<int32_t>::max(),
      errors::InvalidArgument("X, of shape %s, is too large for int32 positions", x.dims()));
  SetMeta(mask, DataType::INT32, out->dims());
}

}  // namespace

PD_REGISTER_INFER_META_FN(pool, PoolInferMeta);
PD_REGISTER_INFER_META_FN(max_pool_with_index, MaxPoolWithIndexInferMeta);

}  // namespace skiff::phi
