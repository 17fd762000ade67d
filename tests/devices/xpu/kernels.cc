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
std::shared_ptr<T[]> Elements(const XPUContext& dev_ctx, const T* memory, int64_t count) {
  return std::static_pointer_cast<T[]>(
      Map(dev_ctx.GetPlace().device_id(), memory, count * sizeof(T)));
}

template <typename T>
std::shared_ptr<T[]> Elements(const XPUContext& dev_ctx, const DenseTensor& tensor) {
  return Elements(dev_ctx, tensor.data<T>(), tensor.numel());
}

// Queues out[i] = element(i). The tensor objects may be gone by the time that it runs, so `element`
// captures by value.
template <typename T, typename Element>
void Fill(const XPUContext& dev_ctx, const char* name, T* out, int64_t count,
          const Element& element) {
  dev_ctx.stream().handle()->Launch(Fault::kKernel, name,
                                    [element, count, to = Elements(dev_ctx, out, count)] {
                                      for (int64_t i = 0; i < count; ++i) to[i] = element(i);
                                    });
}

template <typename T, typename Element>
void Fill(const XPUContext& dev_ctx, const char* name, DenseTensor* out, const Element& element) {
  Fill(dev_ctx, name, dev_ctx.Alloc<T>(out), out->numel(), element);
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

// As in Paddle, an XPU kernel that gets no scratch memory blames the device.
template <typename T>
T* ScratchOrThrow(phi::ScratchGuard& scratch, int64_t count) {
  try {
    return scratch.Alloc<T>(count);
  } catch (const phi::EnforceNotMet& error) {
    PADDLE_THROW(phi::errors::External("the XPU has no scratch memory: %s", error.message()));
  }
}

template <typename T>
void SumChannels(const XPUContext& dev_ctx, phi::AxisSplit split, const T* x, DenseTensor* sums) {
  const int64_t count = split.outer * split.inner;
  Fill<T>(dev_ctx, "affine_channel_grad", sums,
          [split, count, x = Elements(dev_ctx, x, count * split.size)](int64_t channel) {
            double sum = 0;
            for (int64_t i = 0; i < count; ++i) {
              sum += x[(i / split.inner * split.size + channel) * split.inner + i % split.inner];
            }
            return static_cast<T>(sum);
          });
}

template <typename T, typename Context>
void AffineChannelGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& scale,
                             const DenseTensor& out_grad, phi::DataFormat format,
                             DenseTensor* x_grad, DenseTensor* scale_grad, DenseTensor* bias_grad) {
  const phi::AxisSplit split = SplitAtAxis(x, ChannelAxis(format, x.rank()));
  const auto dy = Elements<T>(dev_ctx, out_grad);
  // The sums come first, since x_grad may have the memory of out_grad.
  if (scale_grad != nullptr) {
    phi::ScratchGuard scratch(dev_ctx);
    T* products = ScratchOrThrow<T>(scratch, x.numel());
    Fill(dev_ctx, "affine_channel_grad", products, x.numel(),
         [dy, x = Elements<T>(dev_ctx, x)](int64_t i) { return dy[i] * x[i]; });
    SumChannels(dev_ctx, split, products, scale_grad);
  }
  if (bias_grad != nullptr) SumChannels(dev_ctx, split, out_grad.data<T>(), bias_grad);
  if (x_grad == nullptr) return;
  Fill<T>(dev_ctx, "affine_channel_grad", x_grad,
          [split, dy, scale = Elements<T>(dev_ctx, scale)](int64_t i) {
            return dy[i] * scale[i / split.inner % split.size];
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
PD_REGISTER_KERNEL(affine_channel_grad, XPU, ALL_LAYOUT, AffineChannelGradKernel, float) {}
PD_REGISTER_KERNEL(elementwise_add, XPU, ALL_LAYOUT, AddKernel, float) {}

}  // namespace xpu
