#include <bit>
#include <cmath>

#include "skiff/phi/core/tensor_array.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/strided_copy.h"

namespace skiff::phi {
namespace {

// Paddle 2 truncates to the 16-bit floats, and Paddle 3 rounds to nearest, ties to even.
float16 Narrow(std::type_identity<float16> /*to*/, float value, bool round) {
  constexpr float kLargest = 65504;
  if (!round && std::abs(value) > kLargest) value = std::copysign(INFINITY, value);
  float16 narrow(value);
  if (!round && std::abs(float{narrow}) > std::abs(value)) --narrow.bits;
  return narrow;
}

bfloat16 Narrow(std::type_identity<bfloat16> /*to*/, float value, bool round) {
  if (!round || std::isnan(value)) return bfloat16(value);
  const auto bits = std::bit_cast<uint32_t>(value);
  return bfloat16(std::bit_cast<float>(bits + 0x7fff + (bits >> 16 & 1)));
}

template <typename From, typename To>
void Convert(const std::byte* from_bytes, std::byte* to_bytes, int64_t begin, int64_t end,
             bool round) {
  const auto* from = reinterpret_cast<const From*>(from_bytes);
  auto* to = reinterpret_cast<To*>(to_bytes);
  for (int64_t i = begin; i < end; ++i) {
    if constexpr (std::is_class_v<To>) {
      to[i] = Narrow(std::type_identity<To>(), static_cast<float>(from[i]), round);
    } else {
      to[i] = ConvertElement<To>(from[i]);
    }
  }
}

void CastKernel(const CPUContext& dev_ctx, const DenseTensor& x, DataType dtype, bool round,
                DenseTensor* out) {
  const auto convert = VisitDataType(x.dtype(), [&]<typename From>() {
    return VisitDataType(dtype, []<typename To>() { return &Convert<From, To>; });
  });
  std::byte* to = dev_ctx.Alloc(out);
  dev_ctx.ParallelFor(
      x.numel(), 1, [&](int64_t begin, int64_t end) { convert(x.bytes(), to, begin, end, round); });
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

void TransposeGradKernel(const CPUContext& dev_ctx, const DenseTensor& x,
                         const DenseTensor& out_grad, const std::vector<int>& axes,
                         DenseTensor* x_grad) {
  const DDim strides = Strides(out_grad);
  DDim restored = DDim::Filled(x.rank(), 0);
  for (int i = 0; i < x.rank(); ++i) restored[NormalizeAxis(axes[i], x.rank())] = strides[i];
  funcs::GatherStrided(dev_ctx, out_grad.bytes(), restored, x_grad);
}

void TransferLayoutKernel(const CPUContext& dev_ctx, const DenseTensor& x, DataLayout /*layout*/,
                          DenseTensor* out) {
  funcs::GatherStrided(dev_ctx, x.bytes(), Strides(x), out);
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(cast, CPU, ALL_LAYOUT, CastKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(cast, CPU, NHWC, CastKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(assign, CPU, ALL_LAYOUT, AssignArrayKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(transpose, CPU, ALL_LAYOUT, TransposeKernel) {}
// Leaving channels-last is one more permutation, and comes free.
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(transpose, CPU, NHWC, TransposeKernel) {
  kernel->OutputAt(0).SetDataLayout(DataLayout::NCHW);
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(transpose_grad, CPU, ALL_LAYOUT, TransposeGradKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(transpose_grad, CPU, NHWC, TransposeGradKernel) {
  kernel->InputAt(1).SetDataLayout(DataLayout::NCHW);
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(transfer_layout, CPU, NCHW, TransferLayoutKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(transfer_layout, CPU, NHWC, TransferLayoutKernel) {}

}  // namespace skiff::phi
