#include "plugins/portable/image.h"
#include "plugins/portable/items/interpolate.h"
#include "skiff/phi/infermeta/interpolate.h"

namespace skiff::phi::portable {
namespace {

template <typename T, typename Context>
void InterpolateKernel(const Context& dev_ctx, const DenseTensor& x, const IntArray& size_list,
                       const IntArray& /*out_size*/, const std::vector<float>& scale, int /*out_d*/,
                       int /*out_h*/, int /*out_w*/, DataFormat format, InterpolationMethod method,
                       bool align_corners, int align_mode, bool step_from_scale, DenseTensor* out) {
  const auto input = ToImageAxes(x.dims(), format).spatial;
  const auto output = ToImageAxes(out->dims(), format).spatial;
  const auto scales = step_from_scale && size_list.empty() ? ScalesByRole(scale, x.rank() - 2)
                                                           : std::array<float, 3>{};
  InterpolateParams params = {MakeImageMap(x.dims(), out->dims(), format),
                              {},
                              align_corners,
                              SamplesAtCentres(method, align_corners, align_mode)};
  for (int role = 0; role < 3; ++role) {
    const bool copies = input == output || role < 5 - x.rank();
    params.axes[role] = {ToIndex(input[role]), copies ? 0 : TapCount(method),
                         SampleStep(input[role], output[role], scales[role], align_corners)};
  }
  Launch<Interpolate<T>>(dev_ctx, out->numel(), params, x, out);
}

}  // namespace

PD_REGISTER_PORTABLE_KERNEL(interpolate, InterpolateKernel, float, double) {}

}  // namespace skiff::phi::portable
