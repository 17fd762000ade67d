#include "plugins/portable/items/pad.h"
#include "plugins/portable/move.h"
#include "skiff/phi/infermeta/pad.h"

namespace skiff::phi::portable {
namespace {

static_assert(kCircular == static_cast<int>(PadMode::kCircular));

// If `out` has the higher rank, `x` gains leading sizes of 1.
void Extend(const CustomContext& dev_ctx, const DenseTensor& x, const DDim& before, PadMode mode,
            const Scalar& value, DenseTensor* out) {
  PadParams params = {static_cast<int>(mode),       out->rank(), {}, {}, {},
                      ElementBits(value, x.dtype())};
  const int gained = out->rank() - x.rank();
  for (int axis = 0; axis < out->rank(); ++axis) {
    params.input[axis] = axis < gained ? 1 : ToIndex(x.dims()[axis - gained]);
    params.output[axis] = ToIndex(out->dims()[axis]);
    params.before[axis] = ToIndex(before[axis]);
  }
  VisitElementSize(x.dtype(),
                   [&]<typename T>() { Launch<Pad<T>>(dev_ctx, out->numel(), params, x, out); });
}

void PadKernel(const CustomContext& dev_ctx, const DenseTensor& x, const IntArray& paddings,
               const Scalar& value, DenseTensor* out) {
  Extend(dev_ctx, x, TensorMargins(paddings).before, PadMode::kConstant, value, out);
}

void PadImageKernel(const CustomContext& dev_ctx, const DenseTensor& x, const IntArray& paddings,
                    PadMode mode, const Scalar& value, DataFormat format, DenseTensor* out) {
  Extend(dev_ctx, x, ImageMargins(paddings, format).before, mode, value, out);
}

void TileKernel(const CustomContext& dev_ctx, const DenseTensor& x, const IntArray& /*repeats*/,
                DenseTensor* out) {
  Extend(dev_ctx, x, DDim::Filled(out->rank(), 0), PadMode::kCircular, 0, out);
}

}  // namespace

PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(pad, PadKernel) {}
PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(pad_image, PadImageKernel) {}
PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(tile, TileKernel) {}

}  // namespace skiff::phi::portable
