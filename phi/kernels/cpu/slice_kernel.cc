#include <cstring>

#include "skiff/phi/infermeta/slice.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/broadcast_strides.h"
#include "skiff/phi/kernels/funcs/fill.h"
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

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(slice, CPU, ALL_LAYOUT, SliceKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(slice, CPU, NHWC, SliceKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(strided_slice, CPU, ALL_LAYOUT, StridedSliceKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(strided_slice, CPU, NHWC, StridedSliceKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(set_value, CPU, ALL_LAYOUT, SetValueKernel) {}

}  // namespace skiff::phi
