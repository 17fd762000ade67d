#include <cstring>

#include "skiff/phi/infermeta/slice.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/broadcast_strides.h"
#include "skiff/phi/kernels/funcs/fill.h"
#include "skiff/phi/kernels/funcs/gradient.h"
#include "skiff/phi/kernels/funcs/strided_copy.h"

namespace skiff::phi {
namespace {

void ReadWindow(const CPUContext& dev_ctx, const DenseTensor& x, const BasicIndex& index,
                DenseTensor* out) {
  const Window window = SelectWindow(x, index);
  funcs::GatherStrided(dev_ctx, x.bytes() + window.offset * x.element_size(), window.strides, out);
}

void SliceKernel(const CPUContext& dev_ctx, const DenseTensor& x, const IntArray& axes,
                 const IntArray& starts, const IntArray& ends, const IntArray& decrease_axis,
                 DenseTensor* out) {
  ReadWindow(dev_ctx, x, {axes, starts, ends, {}, decrease_axis}, out);
}

void StridedSliceKernel(const CPUContext& dev_ctx, const DenseTensor& x, const IntArray& axes,
                        const IntArray& starts, const IntArray& ends, const IntArray& strides,
                        const IntArray& decrease_axis, bool python_bounds, DenseTensor* out) {
  ReadWindow(dev_ctx, x, {axes, starts, ends, strides, decrease_axis, {}, python_bounds}, out);
}

void SetValueKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor* value,
                    const IntArray& axes, const IntArray& starts, const IntArray& ends,
                    const IntArray& steps, const IntArray& decrease_axes, const IntArray& none_axes,
                    const IntArray& shape, const std::vector<Scalar>& values, bool python_bounds,
                    DenseTensor* out) {
  std::byte* to = dev_ctx.Alloc(out);
  if (to != x.bytes()) std::memcpy(to, x.bytes(), x.nbytes());
  const Window window = SelectWindow(x, {axes, starts, ends, steps, decrease_axes, none_axes,
                                         python_bounds, /*is_assignment=*/true});
  if (window.dims.Product() == 0) return;

  const DDim dims = AssignableDims(value != nullptr ? value->dims() : DDim(shape), window.dims);
  const std::byte* from = value != nullptr ? value->bytes() : nullptr;
  ScratchGuard scratch(dev_ctx);
  if (value == nullptr || from == to) {
    auto* staged =
        scratch.Alloc<std::byte>(dims.Product() * static_cast<int64_t>(x.element_size()));
    if (value == nullptr) {
      funcs::StoreScalars(values, x.dtype(), staged);
    } else {
      std::memcpy(staged, from, value->nbytes());  // x[::-1] = x, in place.
    }
    from = staged;
  }
  funcs::StridedCopy(dev_ctx, window.dims, x.element_size(), from,
                     funcs::TrailingBroadcastStrides(dims, window.dims.size()),
                     to + window.offset * x.element_size(), window.strides);
}

void WindowGrad(const CPUContext& dev_ctx, const DenseTensor& out_grad, const BasicIndex& index,
                DenseTensor* x_grad) {
  std::byte* to = funcs::AllocZeros(dev_ctx, x_grad);
  if (out_grad.numel() == 0) return;
  const Window window = SelectWindow(*x_grad, index);
  MetaTensor layout(out_grad.dtype(), window.dims);  // A scalar's gradient may have another rank.
  layout.set_layout(out_grad.layout());
  const DDim dims = InMemoryOrder(layout, window.dims);
  funcs::StridedCopy(dev_ctx, dims, out_grad.element_size(), out_grad.bytes(),
                     RowMajorStrides(dims), to + window.offset * out_grad.element_size(),
                     InMemoryOrder(layout, window.strides));
}

void SliceGradKernel(const CPUContext& dev_ctx, const DenseTensor& /*x*/,
                     const DenseTensor& out_grad, const IntArray& axes, const IntArray& starts,
                     const IntArray& ends, const IntArray& decrease_axis, DenseTensor* x_grad) {
  WindowGrad(dev_ctx, out_grad, {axes, starts, ends, {}, decrease_axis}, x_grad);
}

void StridedSliceGradKernel(const CPUContext& dev_ctx, const DenseTensor& /*x*/,
                            const DenseTensor& out_grad, const IntArray& axes,
                            const IntArray& starts, const IntArray& ends, const IntArray& strides,
                            const IntArray& decrease_axis, bool python_bounds,
                            DenseTensor* x_grad) {
  WindowGrad(dev_ctx, out_grad, {axes, starts, ends, strides, decrease_axis, {}, python_bounds},
             x_grad);
}

void SetValueGradKernel(const CPUContext& dev_ctx, const DenseTensor* /*value*/,
                        const DenseTensor& out_grad, const IntArray& axes, const IntArray& starts,
                        const IntArray& ends, const IntArray& steps, const IntArray& decrease_axes,
                        const IntArray& none_axes, const IntArray& /*shape*/,
                        const std::vector<Scalar>& /*values*/, bool python_bounds,
                        DenseTensor* x_grad, DenseTensor* value_grad) {
  const Window window = SelectWindow(out_grad, {axes, starts, ends, steps, decrease_axes, none_axes,
                                                python_bounds, /*is_assignment=*/true});
  const size_t size = out_grad.element_size();
  const bool is_empty = window.dims.Product() == 0;
  if (value_grad != nullptr && is_empty) {
    funcs::AllocZeros(dev_ctx, value_grad);
  } else if (value_grad != nullptr) {
    ScratchGuard scratch(dev_ctx);
    DenseTensor terms = funcs::ScratchLike({out_grad.dtype(), window.dims}, &scratch);
    funcs::GatherStrided(dev_ctx, out_grad.bytes() + window.offset * size, window.strides, &terms);
    const DDim dims = AssignableDims(value_grad->dims(), window.dims);
    funcs::SumInto(dev_ctx, terms, funcs::TrailingBroadcastStrides(dims, terms.rank()), value_grad);
  }
  if (x_grad == nullptr) return;
  dev_ctx.CopyBytes(dev_ctx.Alloc(x_grad), out_grad.bytes(), out_grad.nbytes());
  if (is_empty) return;
  alignas(double) constexpr std::byte kZero[kAlignment] = {};
  funcs::StridedCopy(dev_ctx, window.dims, size, kZero, DDim::Filled(window.dims.size(), 0),
                     x_grad->bytes() + window.offset * size, window.strides);
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(slice, CPU, ALL_LAYOUT, SliceKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(slice, CPU, NHWC, SliceKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(strided_slice, CPU, ALL_LAYOUT, StridedSliceKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(strided_slice, CPU, NHWC, StridedSliceKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(set_value, CPU, ALL_LAYOUT, SetValueKernel) {}

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(slice_grad, CPU, ALL_LAYOUT, SliceGradKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(slice_grad, CPU, NHWC, SliceGradKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(strided_slice_grad, CPU, ALL_LAYOUT, StridedSliceGradKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(strided_slice_grad, CPU, NHWC, StridedSliceGradKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(set_value_grad, CPU, ALL_LAYOUT, SetValueGradKernel) {}

}  // namespace skiff::phi
