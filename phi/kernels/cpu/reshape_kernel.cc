// These run only where the executor cannot let Out share the memory of X.
#include <cstring>

#include "skiff/phi/kernels/cpu/common.h"

namespace skiff::phi {
namespace {

template <typename... Attributes>
void ViewKernel(const CPUContext& dev_ctx, const DenseTensor& x, Attributes... /*unused*/,
                DenseTensor* out) {
  std::byte* to = dev_ctx.Alloc(out);
  if (to != x.bytes()) std::memcpy(to, x.bytes(), x.nbytes());
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(reshape, CPU, ALL_LAYOUT, ViewKernel<const IntArray&>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(squeeze, CPU, ALL_LAYOUT, ViewKernel<const IntArray&>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(unsqueeze, CPU, ALL_LAYOUT, ViewKernel<const IntArray&>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(flatten_to_matrix, CPU, ALL_LAYOUT, ViewKernel<int>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(flatten, CPU, ALL_LAYOUT, (ViewKernel<int, int>)) {}

}  // namespace skiff::phi
