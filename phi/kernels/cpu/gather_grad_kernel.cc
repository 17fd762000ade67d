// The gradients of operators that pick elements, sorting included. Indices may repeat, so threads
// share only the dimensions before the indexed one.
#include <algorithm>
#include <functional>

#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/kernels/funcs/broadcast_strides.h"
#include "skiff/phi/kernels/funcs/gradient.h"
#include "skiff/phi/kernels/funcs/indices.h"

namespace skiff::phi {
namespace {

template <typename T>
void AddTo(const T* terms, int64_t count, T* sums) {
  std::transform(terms, terms + count, sums, sums, std::plus<>());
}

template <typename T, typename Context>
void GatherGradKernel(const Context& dev_ctx, const DenseTensor& /*x*/, const DenseTensor& index,
                      const DenseTensor& out_grad, int axis, DenseTensor* x_grad) {
  const AxisSplit split = SplitAtAxis(*x_grad, axis);
  const int64_t count = index.numel();
  const auto* picks = index.data<int64_t>();
  const T* from = out_grad.data<T>();
  T* to = funcs::AllocZeros<T>(dev_ctx, x_grad);
  dev_ctx.ParallelFor(split.outer, count * split.inner, [&](int64_t begin, int64_t end) {
    for (int64_t outer = begin; outer < end; ++outer) {
      for (int64_t i = 0; i < count; ++i) {
        const int64_t slice = outer * split.size + funcs::CheckedIndex(picks[i], split.size);
        AddTo(from + (outer * count + i) * split.inner, split.inner, to + slice * split.inner);
      }
    }
  });
}

template <typename T, typename Context>
void GatherNdGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& index,
                        const DenseTensor& out_grad, DenseTensor* x_grad) {
  const funcs::SliceIndex slices(index, index.dims().back(), x.dims());
  const int64_t size = slices.slice_size();
  T* to = funcs::AllocZeros<T>(dev_ctx, x_grad);
  for (int64_t i = 0; i * size < out_grad.numel(); ++i) {
    AddTo(out_grad.data<T>() + i * size, size, to + slices.Offset(i));
  }
}

template <typename T, typename Context>
void TakeAlongAxisGradKernel(const Context& dev_ctx, const DenseTensor& /*x*/,
                             const DenseTensor& index, const DenseTensor& out_grad, int axis,
                             DenseTensor* x_grad) {
  const AxisSplit whole = SplitAtAxis(*x_grad, axis);
  const AxisSplit picked = SplitAtAxis(index, axis);
  const auto* picks = index.data<int64_t>();
  const T* from = out_grad.data<T>();
  T* to = funcs::AllocZeros<T>(dev_ctx, x_grad);
  dev_ctx.ParallelFor(picked.outer, picked.size * picked.inner, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin * picked.size; row < end * picked.size; ++row) {
      const int64_t first_row = row / picked.size * whole.size;
      for (int64_t i = 0; i < picked.inner; ++i) {
        const int64_t at = row * picked.inner + i;
        to[(first_row + funcs::CheckedIndex(picks[at], whole.size)) * whole.inner + i] += from[at];
      }
    }
  });
}

template <typename T, typename Context>
void LastAxisGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& index,
                        const DenseTensor& out_grad, DenseTensor* x_grad) {
  TakeAlongAxisGradKernel<T>(dev_ctx, x, index, out_grad, -1, x_grad);
}

template <typename T, typename Context>
void TopKV2GradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& indices,
                      const DenseTensor& out_grad, int64_t /*k*/, int axis, bool /*largest*/,
                      bool /*sorted*/, DenseTensor* x_grad) {
  TakeAlongAxisGradKernel<T>(dev_ctx, x, indices, out_grad, axis, x_grad);
}

template <typename T, typename Context>
void ArgsortGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& indices,
                       const DenseTensor& out_grad, int axis, bool /*descending*/, bool /*stable*/,
                       DenseTensor* x_grad) {
  TakeAlongAxisGradKernel<T>(dev_ctx, x, indices, out_grad, axis, x_grad);
}

template <typename T, typename Context>
void MaskedSelectGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& mask,
                            const DenseTensor& out_grad, DenseTensor* x_grad) {
  const DDim dims = BroadcastDims(x.dims(), mask.dims());
  const bool* flags = mask.data<bool>();
  const int64_t repeats = dims.Product() / std::max<int64_t>(mask.numel(), 1);
  CheckNumel("Y@GRAD", out_grad, std::count(flags, flags + mask.numel(), true) * repeats);
  const T* from = out_grad.data<T>();
  T* to = funcs::AllocZeros<T>(dev_ctx, x_grad);
  funcs::StridedLoop<2>(dims, {funcs::TrailingBroadcastStrides(mask.dims(), dims.size()),
                               funcs::TrailingBroadcastStrides(x.dims(), dims.size())})
      .ForEach([&](const auto& at) {
        if (flags[at[0]]) to[at[1]] += *from++;
      });
}

}  // namespace

PD_REGISTER_KERNEL(gather_grad, CPU, ALL_LAYOUT, GatherGradKernel, float, double) {
  kernel->InputAt(1).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL(gather_nd_grad, CPU, ALL_LAYOUT, GatherNdGradKernel, float, double) {
  kernel->InputAt(1).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL(take_along_axis_grad, CPU, ALL_LAYOUT, TakeAlongAxisGradKernel, float, double) {
  kernel->InputAt(1).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL(index_sample_grad, CPU, ALL_LAYOUT, LastAxisGradKernel, float, double) {
  kernel->InputAt(1).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL(top_k_grad, CPU, ALL_LAYOUT, LastAxisGradKernel, float, double) {
  kernel->InputAt(1).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL(top_k_v2_grad, CPU, ALL_LAYOUT, TopKV2GradKernel, float, double) {}
PD_REGISTER_KERNEL(argsort_grad, CPU, ALL_LAYOUT, ArgsortGradKernel, float, double) {}
PD_REGISTER_KERNEL(masked_select_grad, CPU, ALL_LAYOUT, MaskedSelectGradKernel, float, double) {}

}  // namespace skiff::phi
