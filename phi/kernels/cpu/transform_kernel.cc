#include "skiff/phi/core/tensor_array.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/strided_copy.h"

namespace skiff::phi {
namespace {

template <typename From, typename To>
void Convert(const std::byte* from, std::byte* to, int64_t begin, int64_t end) {
  for (int64_t i = begin; i < end; ++i) {
    reinterpret_cast<To*>(to)[i] = ConvertElement<To>(reinterpret_cast<const From*>(from)[i]);
  }
}

void CastKernel(const CPUContext& dev_ctx, const DenseTensor& x, DataType dtype, DenseTensor* out) {
  const auto convert = VisitDataType(x.dtype(), [&]<typename From>() {
    return VisitDataType(dtype, []<typename To>() { return &Convert<From, To>; });
  });
  std::byte* to = dev_ctx.Alloc(out);
  dev_ctx.ParallelFor(x.numel(), 1,
                      [&](int64_t begin, int64_t end) { convert(x.bytes(), to, begin, end); });
}

void AssignKernel(const CPUContext& dev_ctx, const DenseTensor& x, DenseTensor* out) {
  Copy(dev_ctx, x, out);
}

void AssignArrayKernel(const CPUContext& /*dev_ctx*/, const TensorArray& x, TensorArray* out) {
  out->elements() = x.elements();
}

void TransposeKernel(const CPUContext& dev_ctx, const DenseTensor& x, const std::vector<int>& axes,
                     DenseTensor* out) {
  const DDim strides = Strides(x);
  DDim permuted;
  for (int axis : axes) permuted.push_back(strides[NormalizeAxis(axis, x.rank())]);
  funcs::GatherStrided(dev_ctx, x.bytes(), permuted, out);
}

void TransferLayoutKernel(const CPUContext& dev_ctx, const DenseTensor& x, DataLayout /*layout*/,
                          DenseTensor* out) {
  funcs::GatherStrided(dev_ctx, x.bytes(), Strides(x), out);
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(cast, CPU, ALL_LAYOUT, CastKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(cast, CPU, NHWC, CastKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(assign, CPU, ALL_LAYOUT, AssignKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(assign, CPU, NHWC, AssignKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(assign, CPU, ALL_LAYOUT, AssignArrayKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(transpose, CPU, ALL_LAYOUT, TransposeKernel) {}
// Leaving channels-last is one more permutation, and comes free.
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(transpose, CPU, NHWC, TransposeKernel) {
  kernel->OutputAt(0).SetDataLayout(DataLayout::NCHW);
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(transfer_layout, CPU, NCHW, TransferLayoutKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(transfer_layout, CPU, NHWC, TransferLayoutKernel) {}

}  // namespace skiff::phi
