#include <algorithm>
#include <cstring>

#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/broadcast_strides.h"
#include "skiff/phi/kernels/funcs/gradient.h"
#include "skiff/phi/kernels/funcs/register.h"
#include "skiff/phi/kernels/funcs/strided_copy.h"

namespace skiff::phi {
namespace {

void Broadcast(const CPUContext& dev_ctx, const DenseTensor& x, DenseTensor* out) {
  funcs::GatherStrided(dev_ctx, x.bytes(), funcs::TrailingBroadcastStrides(x.dims(), out->rank()),
                       out);
}

void ExpandKernel(const CPUContext& dev_ctx, const DenseTensor& x, const IntArray& /*shape*/,
                  DenseTensor* out) {
  Broadcast(dev_ctx, x, out);
}

void ExpandAsKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor* /*y*/,
                    const IntArray& /*target_shape*/, DenseTensor* out) {
  Broadcast(dev_ctx, x, out);
}

void BroadcastTensorsKernel(const CPUContext& dev_ctx, TensorList x, MutableTensorList out) {
  for (int i = 0; i < x.size(); ++i) Broadcast(dev_ctx, *x[i], out[i]);
}

// X goes into the first corner of Out, and the filled block then grows along one axis at a time,
// innermost first, so that each copy has the longest rows that it can.
void TileKernel(const CPUContext& dev_ctx, const DenseTensor& x, const IntArray& /*repeats*/,
                DenseTensor* out) {
  const DDim strides = Strides(*out);
  const size_t element_size = x.element_size();
  std::byte* to = dev_ctx.Alloc(out);
  DDim block = x.dims();
  while (block.size() < out->rank()) block.Insert(0, 1);
  funcs::StridedCopy(dev_ctx, block, element_size, x.bytes(), RowMajorStrides(block), to, strides);

  for (int axis = out->rank() - 1; axis >= 0; --axis) {
    const int64_t repeats = out->dims()[axis] / block[axis];
    if (repeats == 1) continue;
    // From this axis inwards, the block is one run of memory.
    const int64_t run = block[axis] * strides[axis];
    DDim dims;
    DDim from_strides;
    for (int outer = 0; outer < axis; ++outer) {
      if (block[outer] == 1) continue;
      dims.push_back(block[outer]);
      from_strides.push_back(strides[outer]);
    }
    DDim to_strides = from_strides;
    dims.Append({repeats - 1, run});
    from_strides.Append({0, 1});
    to_strides.Append({run, 1});
    funcs::StridedCopy(dev_ctx, dims, element_size, to, from_strides, to + run * element_size,
                       to_strides);
  }
}

void MeshgridKernel(const CPUContext& dev_ctx, TensorList x, MutableTensorList out) {
  for (int i = 0; i < x.size(); ++i) {
    DDim strides = DDim::Filled(x.size(), 0);
    strides[i] = 1;
    funcs::GatherStrided(dev_ctx, x[i]->bytes(), strides, out[i]);
  }
}

void FlipKernel(const CPUContext& dev_ctx, const DenseTensor& x, const IntArray& axes,
                DenseTensor* out) {
  DDim strides = Strides(x);
  int64_t first = 0;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto is_this = [&](int64_t named) { return NormalizeAxis(named, x.rank()) == axis; };
    if (std::none_of(axes.begin(), axes.end(), is_this)) continue;
    first += (x.dims()[axis] - 1) * strides[axis];
    strides[axis] = -strides[axis];
  }
  funcs::GatherStrided(dev_ctx, x.bytes() + first * x.element_size(), strides, out);
}

// Each rolled axis cuts the tensor in two, and every block between the cuts moves as it is.
template <int kDirection>
void RollKernel(const CPUContext& dev_ctx, const DenseTensor& x, const IntArray& shifts,
                const IntArray& axes, DenseTensor* out) {
  const DDim dims = axes.empty() || x.rank() == 0 ? DDim{x.numel()} : x.dims();
  const DDim strides = RowMajorStrides(dims);
  DDim shift = DDim::Filled(dims.size(), 0);
  for (size_t i = 0; i < shifts.size(); ++i) {
    const int axis = axes.empty() ? 0 : NormalizeAxis(axes[i], dims.size());
    shift[axis] = (shift[axis] + kDirection * (shifts[i] % dims[axis]) + dims[axis]) % dims[axis];
  }

  std::byte* to = dev_ctx.Alloc(out);
  const size_t element_size = x.element_size();
  // Bit i of `wrapping` is set in a block that passes the end of axis i.
  for (int wrapping = 0; wrapping < 1 << dims.size(); ++wrapping) {
    DDim block = dims;
    int64_t from_offset = 0;
    int64_t to_offset = 0;
    for (int axis = 0; axis < dims.size(); ++axis) {
      const int64_t staying = dims[axis] - shift[axis];
      const bool wraps = (wrapping >> axis & 1) != 0;
      block[axis] = wraps ? shift[axis] : staying;
      from_offset += wraps ? staying * strides[axis] : 0;
      to_offset += wraps ? 0 : shift[axis] * strides[axis];
    }
    if (block.Product() == 0) continue;
    funcs::StridedCopy(dev_ctx, block, element_size, x.bytes() + from_offset * element_size,
                       strides, to + to_offset * element_size, strides);
  }
}

void TrilTriuKernel(const CPUContext& dev_ctx, const DenseTensor& x, int diagonal, bool lower,
                    DenseTensor* out) {
  const int64_t height = x.dims()[x.rank() - 2];
  const int64_t width = x.dims().back();
  const size_t element_size = x.element_size();
  std::byte* to = dev_ctx.Alloc(out);
  dev_ctx.ParallelFor(x.numel() / width, width, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t cut = std::clamp<int64_t>(row % height + diagonal + (lower ? 1 : 0), 0, width);
      const size_t left = row * width * element_size;
      const size_t right = left + cut * element_size;
      const size_t kept = lower ? left : right;
      std::memcpy(to + kept, x.bytes() + kept, (lower ? cut : width - cut) * element_size);
      std::memset(to + (lower ? right : left), 0, (lower ? width - cut : cut) * element_size);
    }
  });
}

void ExpandGradKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& out_grad,
                      DenseTensor* x_grad) {
  funcs::SumInto(dev_ctx, out_grad, funcs::TrailingBroadcastStrides(x.dims(), out_grad.rank()),
                 x_grad);
}

void BroadcastTensorsGradKernel(const CPUContext& dev_ctx, TensorList x, TensorList out_grad,
                                MutableTensorList x_grad) {
  for (int i = 0; i < x.size(); ++i) ExpandGradKernel(dev_ctx, *x[i], *out_grad[i], x_grad[i]);
}

// Adds each row of Out@GRAD, a repeat at a time, to the row of X that it came from.
template <typename T, typename Context>
void TileGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& out_grad,
                    const IntArray& /*repeats*/, DenseTensor* x_grad) {
  DDim block = x.dims();
  while (block.size() < std::max(out_grad.rank(), 1)) block.Insert(0, 1);
  const DDim strides = RowMajorStrides(block);
  const int64_t width = block.back();
  T* sums = funcs::AllocZeros<T>(dev_ctx, x_grad);
  const T* terms = out_grad.data<T>();
  for (int64_t first = 0; first < out_grad.numel(); first += width) {
    T* row = sums;
    int64_t rest = first;
    for (int axis = out_grad.rank() - 1; axis >= 0; --axis) {
      row += rest % out_grad.dims()[axis] % block[axis] * strides[axis];
      rest /= out_grad.dims()[axis];
    }
    for (int64_t i = 0; i < width; ++i) row[i] += terms[first + i];
  }
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(expand, CPU, ALL_LAYOUT, ExpandKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(expand_as, CPU, ALL_LAYOUT, ExpandAsKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(broadcast_tensors, CPU, ALL_LAYOUT, BroadcastTensorsKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(tile, CPU, ALL_LAYOUT, TileKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(meshgrid, CPU, ALL_LAYOUT, MeshgridKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(flip, CPU, ALL_LAYOUT, FlipKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(flip, CPU, NHWC, FlipKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(roll, CPU, ALL_LAYOUT, RollKernel<1>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(tril_triu, CPU, ALL_LAYOUT, TrilTriuKernel) {}

SKIFF_REGISTER_ROW_MAJOR(expand_grad, ExpandGradKernel, float, double)
SKIFF_REGISTER_ROW_MAJOR(broadcast_tensors_grad, BroadcastTensorsGradKernel, float, double)
PD_REGISTER_KERNEL(tile_grad, CPU, ALL_LAYOUT, TileGradKernel, float, double) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(roll_grad, CPU, ALL_LAYOUT, RollKernel<-1>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(tril_triu_grad, CPU, ALL_LAYOUT, TrilTriuKernel) {}

}  // namespace skiff::phi
