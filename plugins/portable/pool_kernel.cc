#include "plugins/portable/image.h"
#include "plugins/portable/items/pool.h"
#include "plugins/portable/reduce.h"
#include "skiff/phi/infermeta/pool.h"

namespace skiff::phi::portable {
namespace {

template <typename T, typename Context>
void PoolKernel(const Context& dev_ctx, const DenseTensor& x, const IntArray& kernel_size,
                const std::vector<int>& strides, const std::vector<int>& paddings,
                PaddingAlgorithm algorithm, bool ceil_mode, bool global, bool adaptive,
                DataFormat format, PoolingType type, bool exclusive, DenseTensor* out) {
  const bool maximum = type == PoolingType::kMax;
  const WindowAxes axes = MakePoolWindows(x, kernel_size, strides, paddings, algorithm, ceil_mode,
                                          global, adaptive, format);
  if (!maximum && (global || adaptive) && OutputSizes(axes) == std::array<int64_t, 3>{1, 1, 1}) {
    // One item for each plane would leave most of a device idle.
    return Average<T>(dev_ctx, x, AxisSet().set().reset(0).reset(ChannelAxis(format, x.rank())),
                      out);
  }
  Launch<Pool<T>>(dev_ctx, out->numel(),
                  {.map = MakeImageMap(x.dims(), out->dims(), format),
                   .axes = {ToSlidingAxis(axes[0]), ToSlidingAxis(axes[1]), ToSlidingAxis(axes[2])},
                   .maximum = maximum,
                   .adaptive = adaptive && !maximum,
                   .exclusive = exclusive},
                  x, out);
}

}  // namespace

PD_REGISTER_PORTABLE_KERNEL(pool, PoolKernel, float, double) {}

}  // namespace skiff::phi::portable
