// The operators that rearrange elements or repeat one.
#include <algorithm>

#include "plugins/portable/move.h"
#include "plugins/portable/walk.h"
#include "skiff/phi/infermeta/slice.h"

namespace skiff::phi::portable {
namespace {

void TransposeKernel(const CustomContext& dev_ctx, const DenseTensor& x,
                     const std::vector<int>& axes, DenseTensor* out) {
  const DDim own = Strides(x);
  DDim strides = DDim::Filled(x.rank(), 0);
  for (int axis = 0; axis < x.rank(); ++axis)
    strides[axis] = own[NormalizeAxis(axes[axis], x.rank())];
  Gather(dev_ctx, x, 0, out->dims(), strides, out);
}

void TransposeGradKernel(const CustomContext& dev_ctx, const DenseTensor& x,
                         const DenseTensor& out_grad, const std::vector<int>& axes,
                         DenseTensor* x_grad) {
  const DDim own = Strides(out_grad);
  DDim strides = DDim::Filled(x.rank(), 0);
  for (int axis = 0; axis < x.rank(); ++axis) {
    strides[NormalizeAxis(axes[axis], x.rank())] = own[axis];
  }
  Gather(dev_ctx, out_grad, 0, x_grad->dims(), strides, x_grad);
}

void StridedSliceKernel(const CustomContext& dev_ctx, const DenseTensor& x, const IntArray& axes,
                        const IntArray& starts, const IntArray& ends, const IntArray& steps,
                        const IntArray& decreased, bool python_bounds, DenseTensor* out) {
  const Window window = SelectWindow(x, {axes, starts, ends, steps, decreased, {}, python_bounds});
  Gather(dev_ctx, x, window.offset, window.dims, window.strides, out);
}

void SliceKernel(const CustomContext& dev_ctx, const DenseTensor& x, const IntArray& axes,
                 const IntArray& starts, const IntArray& ends, const IntArray& decreased,
                 DenseTensor* out) {
  StridedSliceKernel(dev_ctx, x, axes, starts, ends, {}, decreased, /*python_bounds=*/true, out);
}

// The output's shape says all that the other arguments do.
template <typename... Unused>
void ExpandKernel(const CustomContext& dev_ctx, const DenseTensor& x, Unused... /*unused*/,
                  DenseTensor* out) {
  Gather(dev_ctx, x, 0, out->dims(), StretchedStrides(x.dims(), out->rank()), out);
}

void ChannelShuffleKernel(const CustomContext& dev_ctx, const DenseTensor& x, int groups,
                          DataFormat format, DenseTensor* out) {
  const auto [outer, channels, inner] = SplitAtAxis(x, ChannelAxis(format, x.rank()));
  const int64_t members = channels / groups;
  Gather(dev_ctx, x, 0, {outer, members, groups, inner},
         {channels * inner, inner, members * inner, 1}, out);
}

// The whole is `rows` rows, each of which is a row of every part.
void ConcatKernel(const CustomContext& dev_ctx, TensorList parts, int axis, DenseTensor* whole) {
  std::byte* next = dev_ctx.Alloc(whole);
  if (ToIndex(whole->numel()) == 0) return;
  const int64_t rows = SplitAtAxis(*whole, axis).outer;
  for (const DenseTensor* part : parts) {
    const int64_t width = part->numel() / rows;
    StridedCopy(dev_ctx, whole->dtype(), {rows, width}, part->bytes(), {width, 1}, next,
                {whole->numel() / rows, 1});
    next += width * whole->element_size();
  }
}

void UnstackKernel(const CustomContext& dev_ctx, const DenseTensor& whole, int axis,
                   MutableTensorList parts) {
  const int64_t rows = std::max<int64_t>(SplitAtAxis(whole, axis).outer, 1);
  int64_t first = 0;
  for (DenseTensor* part : parts) {
    const int64_t width = part->numel() / rows;
    Gather(dev_ctx, whole, first, {rows, width}, {whole.numel() / rows, 1}, part);
    first += width;
  }
}

void SplitKernel(const CustomContext& dev_ctx, const DenseTensor& x, const IntArray& /*sections*/,
                 int num, int axis, MutableTensorList parts) {
  // Given sections and a negative axis, Paddle takes X for a single row, and so does the CPU.
  UnstackKernel(dev_ctx, x, axis < 0 && num <= 0 ? 0 : axis, parts);
}

void FullLikeKernel(const CustomContext& dev_ctx, const DenseTensor& /*x*/, const Scalar& value,
                    DataType /*dtype*/, DenseTensor* out) {
  Fill(dev_ctx, out->dtype(), out->numel(), value, dev_ctx.Alloc(out));
}

void FullKernel(const CustomContext& dev_ctx, const DenseTensor* value_tensor,
                const IntArray& /*shape*/, const Scalar& value, DataType dtype, DenseTensor* out) {
  Fill(dev_ctx, dtype, out->numel(), value_tensor != nullptr ? GetElement(*value_tensor, 0) : value,
       dev_ctx.Alloc(out));
}

}  // namespace

PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(transpose, TransposeKernel) {}
PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(transpose_grad, TransposeGradKernel) {}
PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(slice, SliceKernel) {}
PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(strided_slice, StridedSliceKernel) {}
PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(expand, ExpandKernel<const IntArray&>) {}
PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(expand_as,
                                          (ExpandKernel<const DenseTensor*, const IntArray&>)) {}
PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(channel_shuffle, ChannelShuffleKernel) {}
PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(concat, ConcatKernel) {}
PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(stack, ConcatKernel) {}
PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(split, SplitKernel) {}
PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(unstack, UnstackKernel) {}
PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(full_like, FullLikeKernel) {}
PD_REGISTER_PORTABLE_KERNEL_FOR_ALL_DTYPE(full, FullKernel) {
  kernel->InputAt(0).SetBackend(Backend::CPU);
}

}  // namespace skiff::phi::portable
