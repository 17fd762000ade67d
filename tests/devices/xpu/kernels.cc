// A device plug-in, second half: its kernels. Each has the parameters of the CPU's kernel of that
// name, queues its work on the context's stream, and returns. InferMeta has checked the arguments.

#include "skiff/phi/backends/custom/custom_context.h"
#include "skiff/phi/core/kernel_registry.h"
#include "skiff/phi/core/strides.h"
#include "skiff/phi/infermeta/elementwise.h"
#include "tests/devices/xpu/driver.h"

namespace xpu {
namespace {

namespace phi = skiff::phi;
using phi::DDim;
using phi::DenseTensor;
using phi::XPUContext;

template <typename T>
std::shared_ptr<T[]> Elements(const XPUContext& dev_ctx, const DenseTensor& tensor) {
  return std::static_pointer_cast<T[]>(
      Map(dev_ctx.GetPlace().device_id(), tensor.data<T>(), tensor.nbytes()));
}

// Queues out[i] = element(i). The tensor objects may be gone by the time that it runs, so `element`
// captures by value.
template <typename T, typename Element>
void Fill(const XPUContext& dev_ctx, const char* name, DenseTensor* out, Element element) {
  dev_ctx.Alloc(out);
  dev_ctx.stream().handle()->Launch(
      Fault::kKernel, name, [element, count = out->numel(), to = Elements<T>(dev_ctx, *out)] {
        for (int64_t i = 0; i < count; ++i) to[i] = element(i);
      });
}

template <typename T, typename Context>
void ReluKernel(const Context& dev_ctx, const DenseTensor& x, DenseTensor* out) {
  Fill<T>(dev_ctx, "relu", out,
          [x = Elements<T>(dev_ctx, x)](int64_t i) { return x[i] < 0 ? 0 : x[i]; });
}

template <typename T, typename Context>
void ScaleKernel(const Context& dev_ctx, const DenseTensor& x, const phi::Scalar& scale,
                 const phi::Scalar& bias, bool bias_after_scale, DenseTensor* out) {
  Fill<T>(dev_ctx, "scale", out,
          [x = Elements<T>(dev_ctx, x), a = scale.to<T>(), b = bias.to<T>(), bias_after_scale](
              int64_t i) { return bias_after_scale ? x[i] * a + b : (x[i] + b) * a; });
}

template <typename T, typename Context>
void AffineChannelKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& scale,
                         const DenseTensor& bias, phi::DataFormat format, DenseTensor* out) {
  Fill<T>(dev_ctx, "affine_channel", out,
          [split = SplitAtAxis(x, ChannelAxis(format, x.rank())), x = Elements<T>(dev_ctx, x),
           scale = Elements<T>(dev_ctx, scale), bias = Elements<T>(dev_ctx, bias)](int64_t i) {
            const int64_t channel = i / split.inner % split.size;
            return x[i] * scale[channel] + bias[channel];
          });
}

// A function from a position in `out` to the element of `x` that is stretched there. The first axis
// of `x` lies along `first_axis` of `out`.
template <typename T>
auto Stretched(const XPUContext& dev_ctx, const DenseTensor& x, int first_axis, const DDim& out) {
  const DDim own = Strides(x);
  DDim strides = DDim::Filled(out.size(), 0);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.dims()[axis] != 1) strides[first_axis + axis] = own[axis];
  }
  return [x = Elements<T>(dev_ctx, x), strides, out](int64_t i) {
    int64_t offset = 0;
    for (int axis = out.size() - 1; axis >= 0; i /= out[axis--]) {
      offset += i % out[axis] * strides[axis];
    }
    return x[offset];
  };
}

template <typename T, typename Context>
void AddKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& y, int axis,
               DenseTensor* out) {
  const auto [x_axis, y_axis] = phi::AlignOperands(x.dims(), y.dims(), axis);
  Fill<T>(dev_ctx, "elementwise_add", out,
          [x = Stretched<T>(dev_ctx, x, x_axis, out->dims()),
           y = Stretched<T>(dev_ctx, y, y_axis, out->dims())](int64_t i) { return x(i) + y(i); });
}

}  // namespace

PD_REGISTER_KERNEL(relu, XPU, ALL_LAYOUT, ReluKernel, float) {}
PD_REGISTER_KERNEL(scale, XPU, ALL_LAYOUT, ScaleKernel, float) {}
PD_REGISTER_KERNEL(affine_channel, XPU, ALL_LAYOUT, AffineChannelKernel, float) {}
PD_REGISTER_KERNEL(elementwise_add, XPU, ALL_LAYOUT, AddKernel, float) {}

}  // namespace xpu
