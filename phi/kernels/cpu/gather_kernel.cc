#include <algorithm>

#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/broadcast_strides.h"
#include "skiff/phi/kernels/funcs/copy_bytes.h"
#include "skiff/phi/kernels/funcs/indices.h"

namespace skiff::phi {
namespace {

int64_t ElementBytes(const DenseTensor& x) { return static_cast<int64_t>(x.element_size()); }

void GatherKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& index,
                  int axis, DenseTensor* out) {
  const AxisSplit split = SplitAtAxis(x, axis);
  const int64_t count = index.numel();
  const int64_t slice_bytes = split.inner * ElementBytes(x);
  const auto* picks = index.data<int64_t>();
  const std::byte* from = x.bytes();
  std::byte* to = dev_ctx.Alloc(out);
  dev_ctx.ParallelFor(split.outer * count, split.inner, [=](int64_t begin, int64_t end) {
    for (int64_t outer = begin / count; outer * count < end; ++outer) {
      const int64_t first = outer * count;
      for (int64_t i = std::max(begin, first); i < std::min(end, first + count); ++i) {
        const int64_t slice =
            outer * split.size + funcs::CheckedIndex(picks[i - first], split.size);
        funcs::CopyBytes(to + i * slice_bytes, from + slice * slice_bytes, slice_bytes);
      }
    }
  });
}

void GatherNdKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& index,
                    DenseTensor* out) {
  const funcs::SliceIndex slices(index, index.dims().back(), x.dims());
  const int64_t size = slices.slice_size();
  const int64_t bytes = ElementBytes(x);
  std::byte* to = dev_ctx.Alloc(out);
  dev_ctx.ParallelFor(out->numel() / size, size, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      funcs::CopyBytes(to + i * size * bytes, x.bytes() + slices.Offset(i) * bytes, size * bytes);
    }
  });
}

void TakeAlongAxisKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& index,
                         int axis, DenseTensor* out) {
  const AxisSplit source = SplitAtAxis(x, axis);
  const AxisSplit target = SplitAtAxis(index, axis);
  const auto* picks = index.data<int64_t>();
  const int64_t bytes = ElementBytes(x);
  const std::byte* from = x.bytes();
  std::byte* to = dev_ctx.Alloc(out);
  dev_ctx.ParallelFor(target.outer * target.size, target.inner, [=](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t first_row = row / target.size * source.size;
      for (int64_t i = 0; i < target.inner; ++i) {
        const int64_t at = row * target.inner + i;
        const int64_t picked_row = first_row + funcs::CheckedIndex(picks[at], source.size);
        funcs::CopyBytes(to + at * bytes, from + (picked_row * source.inner + i) * bytes, bytes);
      }
    }
  });
}

void IndexSampleKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& index,
                       DenseTensor* out) {
  TakeAlongAxisKernel(dev_ctx, x, index, 1, out);
}

void MaskedSelectKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& mask,
                        DenseTensor* out) {
  const DDim dims = BroadcastDims(x.dims(), mask.dims());
  const auto* flags = reinterpret_cast<const bool*>(mask.bytes());
  const int64_t repeats = dims.Product() / std::max<int64_t>(mask.numel(), 1);
  out->Resize({std::count(flags, flags + mask.numel(), true) * repeats});
  std::byte* to = dev_ctx.Alloc(out);
  if (out->numel() == 0) return;
  const int64_t bytes = ElementBytes(x);
  funcs::StridedLoop<2>(dims, {funcs::TrailingBroadcastStrides(mask.dims(), dims.size()),
                               funcs::TrailingBroadcastStrides(x.dims(), dims.size())})
      .ForEach([&](const auto& at) {
        if (!flags[at[0]]) return;
        funcs::CopyBytes(to, x.bytes() + at[1] * bytes, bytes);
        to += bytes;
      });
}

void NonzeroKernel(const CPUContext& dev_ctx, const DenseTensor& condition, DenseTensor* out) {
  const auto* flags = reinterpret_cast<const bool*>(condition.bytes());
  const int rank = condition.rank();
  out->Resize({std::count(flags, flags + condition.numel(), true), rank});
  auto* row = reinterpret_cast<int64_t*>(dev_ctx.Alloc(out));
  for (int64_t i = 0; i < condition.numel(); ++i) {
    if (!flags[i]) continue;
    int64_t rest = i;
    for (int axis = rank - 1; axis >= 0; --axis) {
      row[axis] = rest % condition.dims()[axis];
      rest /= condition.dims()[axis];
    }
    row += rank;
  }
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(gather, CPU, ALL_LAYOUT, GatherKernel) {
  kernel->InputAt(1).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(gather_nd, CPU, ALL_LAYOUT, GatherNdKernel) {
  kernel->InputAt(1).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(take_along_axis, CPU, ALL_LAYOUT, TakeAlongAxisKernel) {
  kernel->InputAt(1).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(index_sample, CPU, ALL_LAYOUT, IndexSampleKernel) {
  kernel->InputAt(1).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(masked_select, CPU, ALL_LAYOUT, MaskedSelectKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(nonzero, CPU, ALL_LAYOUT, NonzeroKernel) {
  kernel->InputAt(0).SetDataType(DataType::BOOL);
}

}  // namespace skiff::phi
