// These stay on one thread, since indices may repeat and their order decides the result.
#include <algorithm>
#include <cstring>
#include <functional>

#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/scatter.h"
#include "skiff/phi/infermeta/slice.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/broadcast_strides.h"
#include "skiff/phi/kernels/funcs/gradient.h"
#include "skiff/phi/kernels/funcs/indices.h"

namespace skiff::phi {
namespace {

template <typename T>
T* CopyOf(const CPUContext& dev_ctx, const DenseTensor& x, DenseTensor* out) {
  T* elements = dev_ctx.Alloc<T>(out);
  std::copy_n(x.data<T>(), x.numel(), elements);
  return elements;
}

template <typename T>
void AddSlices(const funcs::SliceIndex& slices, int64_t count, const T* updates, T* elements) {
  const int64_t size = slices.slice_size();
  for (int64_t i = 0; i < count; ++i) {
    T* slice = elements + slices.Offset(i);
    std::transform(slice, slice + size, updates + i * size, slice, std::plus<T>());
  }
}

template <typename T, typename Context>
void ScatterKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& ids,
                   const DenseTensor& updates, bool overwrite, DenseTensor* out) {
  T* elements = CopyOf<T>(dev_ctx, x, out);
  if (ids.numel() == 0) return;
  const funcs::SliceIndex rows(ids, 1, x.dims());
  const int64_t size = rows.slice_size();
  for (int64_t i = 0; i < ids.numel(); ++i) {
    if (overwrite) {
      std::copy_n(updates.data<T>() + i * size, size, elements + rows.Offset(i));
    } else {
      std::fill_n(elements + rows.Offset(i), size, T{0});
    }
  }
  if (!overwrite) AddSlices(rows, ids.numel(), updates.data<T>(), elements);
}

template <typename T, typename Context>
void ScatterNdAddKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& index,
                        const DenseTensor& updates, DenseTensor* out) {
  T* elements = CopyOf<T>(dev_ctx, x, out);
  if (updates.numel() == 0) return;
  const funcs::SliceIndex slices(index, index.dims().back(), x.dims());
  AddSlices(slices, updates.numel() / slices.slice_size(), updates.data<T>(), elements);
}

template <typename T>
T Combine(ScatterReduce reduce, T so_far, T value) {
  if (reduce == ScatterReduce::kAssign) return value;
  if (reduce == ScatterReduce::kMultiply) return static_cast<T>(so_far * value);
  if (reduce == ScatterReduce::kMax) return std::max(so_far, value);
  if (reduce == ScatterReduce::kMin) return std::min(so_far, value);
  return static_cast<T>(so_far + value);
}

template <typename T, typename Context>
void PutAlongAxisKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& index,
                        const DenseTensor& value, int axis, ScatterReduce reduce, bool include_self,
                        DenseTensor* out) {
  T* elements = CopyOf<T>(dev_ctx, x, out);
  if (index.numel() == 0) return;
  const AxisSplit target = SplitAtAxis(x, axis);
  const AxisSplit picks = SplitAtAxis(index, axis);
  const AxisSplit source = SplitAtAxis(value, axis);
  const bool is_mean = reduce == ScatterReduce::kMean;
  ScratchGuard scratch(dev_ctx);
  int64_t* hits = is_mean || !include_self ? scratch.Alloc<int64_t>(x.numel()) : nullptr;
  if (hits != nullptr) std::fill_n(hits, x.numel(), 0);

  const auto* pick = index.data<int64_t>();
  for (int64_t i = 0; i < picks.outer; ++i) {
    for (int64_t j = 0; j < picks.size; ++j) {
      const T* values = value.data<T>() + (i * source.size + j) * source.inner;
      for (int64_t k = 0; k < picks.inner; ++k) {
        const int64_t row = i * target.size + funcs::CheckedIndex(*pick++, target.size);
        const int64_t at = row * target.inner + k;
        const bool is_first = hits != nullptr && hits[at]++ == 0 && !include_self;
        elements[at] = is_first ? values[k] : Combine(reduce, elements[at], values[k]);
      }
    }
  }
  for (int64_t at = 0; is_mean && at < x.numel(); ++at) {
    if (hits[at] > 0) elements[at] = static_cast<T>(elements[at] / (hits[at] + include_self));
  }
}

template <typename T>
void ReadSlices(const funcs::SliceIndex& slices, int64_t count, const T* elements, T* out) {
  const int64_t size = slices.slice_size();
  for (int64_t i = 0; i < count; ++i)
    std::copy_n(elements + slices.Offset(i), size, out + i * size);
}

// As in Paddle, an update that a later one overwrote gets the gradient too.
template <typename T, typename Context>
void ScatterGradKernel(const Context& dev_ctx, const DenseTensor& ids,
                       const DenseTensor& /*updates*/, const DenseTensor& out_grad,
                       bool /*overwrite*/, DenseTensor* x_grad, DenseTensor* updates_grad) {
  const funcs::SliceIndex rows(ids, 1, out_grad.dims());
  if (updates_grad != nullptr) {
    ReadSlices(rows, ids.numel(), out_grad.data<T>(), funcs::AllocZeros<T>(dev_ctx, updates_grad));
  }
  if (x_grad == nullptr) return;
  T* elements = CopyOf<T>(dev_ctx, out_grad, x_grad);
  for (int64_t i = 0; i < ids.numel(); ++i) {
    std::fill_n(elements + rows.Offset(i), rows.slice_size(), T{0});
  }
}

template <typename T, typename Context>
void ScatterNdAddGradKernel(const Context& dev_ctx, const DenseTensor& index,
                            const DenseTensor& updates, const DenseTensor& out_grad,
                            DenseTensor* x_grad, DenseTensor* updates_grad) {
  if (x_grad != nullptr) CopyOf<T>(dev_ctx, out_grad, x_grad);
  if (updates_grad == nullptr) return;
  const funcs::SliceIndex slices(index, index.dims().back(), out_grad.dims());
  ReadSlices(slices, updates.numel() / std::max<int64_t>(slices.slice_size(), 1),
             out_grad.data<T>(), dev_ctx.template Alloc<T>(updates_grad));
}

// The slices that NumPy's advanced indexing picks from the leading dimensions of a tensor.
struct Picks {
  DDim dims;         // The common shape of the indices.
  int64_t* offsets;  // For each place in that shape, where its slice starts.
  int depth;         // The number of dimensions that were indexed.
};

// What one index adds to the offsets. It applies to dimensions from `axis` on.
Picks PicksOfIndex(const DenseTensor& index, const DDim& dims, int axis, ScratchGuard* scratch) {
  const bool is_mask = index.dtype() == DataType::BOOL;
  const int depth = is_mask ? index.rank() : 1;
  const int64_t stride = dims.Product(axis + depth, dims.size());
  auto* offsets = scratch->Alloc<int64_t>(index.numel());
  int64_t count = 0;
  for (int64_t i = 0; i < index.numel(); ++i) {
    if (!is_mask) {
      offsets[i] = funcs::CheckedIndex(GetElement(index, i).to<int64_t>(), dims[axis]) * stride;
    } else if (index.data<bool>()[i]) {
      offsets[count++] = i * stride;
    }
  }
  return {is_mask ? DDim{count} : index.dims(), offsets, depth};
}

Picks PicksOfAll(TensorList indices, const DDim& dims, ScratchGuard* scratch) {
  Picks all = {{}, scratch->Alloc<int64_t>(1), 0};
  all.offsets[0] = 0;
  for (const DenseTensor* index : indices) {
    const Picks one = PicksOfIndex(*index, dims, all.depth, scratch);
    const DDim common = BroadcastDims(all.dims, one.dims);
    auto* sums = scratch->Alloc<int64_t>(common.Product());
    int64_t* sum = sums;
    funcs::StridedLoop<2>(common, {funcs::TrailingBroadcastStrides(all.dims, common.size()),
                                   funcs::TrailingBroadcastStrides(one.dims, common.size())})
        .ForEach([&](const auto& at) { *sum++ = all.offsets[at[0]] + one.offsets[at[1]]; });
    all = {common, sums, all.depth + one.depth};
  }
  return all;
}

// Walks x[indices], giving each element's pick, its offset in that slice, and its offset in
// `value`.
funcs::StridedLoop<3> AssignmentLoop(const Picks& picks, const DDim& dims, const DDim& value) {
  const DDim slice = dims.Slice(picks.depth, dims.size());
  DDim target = picks.dims;
  target.Append(slice);
  DDim pick_strides = RowMajorStrides(picks.dims);
  pick_strides.Append(DDim::Filled(slice.size(), 0));
  return {target,
          {pick_strides, funcs::TrailingBroadcastStrides(slice, target.size()),
           funcs::TrailingBroadcastStrides(AssignableDims(value, target), target.size())}};
}

template <typename T, typename Context>
void IndexPutKernel(const Context& dev_ctx, const DenseTensor& x, TensorList indices,
                    const DenseTensor& value, bool accumulate, DenseTensor* out) {
  T* elements = CopyOf<T>(dev_ctx, x, out);
  ScratchGuard scratch(dev_ctx);
  const Picks picks = PicksOfAll(indices, x.dims(), &scratch);
  if (picks.dims.Product() == 0) return;
  const funcs::StridedLoop<3> loop = AssignmentLoop(picks, x.dims(), value.dims());
  const T* values = value.data<T>();
  loop.ForEach([&](const auto& at) {
    T& element = elements[picks.offsets[at[0]] + at[1]];
    element = accumulate ? static_cast<T>(element + values[at[2]]) : values[at[2]];
  });
}

}  // namespace

PD_REGISTER_KERNEL(scatter, CPU, ALL_LAYOUT, ScatterKernel, float, double, int32_t, int64_t) {
  kernel->InputAt(1).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL(scatter_nd_add, CPU, ALL_LAYOUT, ScatterNdAddKernel, float, double, int32_t,
                   int64_t, uint8_t) {
  kernel->InputAt(1).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL(put_along_axis, CPU, ALL_LAYOUT, PutAlongAxisKernel, float, double, int32_t,
                   int64_t, uint8_t) {
  kernel->InputAt(1).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL(index_put, CPU, ALL_LAYOUT, IndexPutKernel, float, double, int32_t, int64_t,
                   bool, uint8_t) {}
PD_REGISTER_KERNEL(scatter_grad, CPU, ALL_LAYOUT, ScatterGradKernel, float, double) {
  kernel->InputAt(0).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL(scatter_nd_add_grad, CPU, ALL_LAYOUT, ScatterNdAddGradKernel, float, double) {
  kernel->InputAt(0).SetDataType(DataType::INT64);
}

}  // namespace skiff::phi
