#include "plugins/portable/reduce.h"

namespace skiff::phi::portable {
namespace {

template <typename T, int kFunction, typename... Unused>
void ReduceKernel(const CustomContext& dev_ctx, const DenseTensor& x, const IntArray& dim,
                  bool /*keep_dim*/, bool reduce_all, Unused... /*unused*/, DenseTensor* out) {
  Reduce(dev_ctx, {kFunction}, x.dims(), ReducedAxes(x.rank(), dim, reduce_all), x.data<T>(),
         nullptr, dev_ctx.Alloc<T>(out));
}

template <typename T, typename Context>
void ReduceMeanKernel(const Context& dev_ctx, const DenseTensor& x, const IntArray& dim,
                      bool /*keep_dim*/, bool reduce_all, DenseTensor* out) {
  Average<T>(dev_ctx, x, ReducedAxes(x.rank(), dim, reduce_all), out);
}

template <typename T, typename Context>
void MeanKernel(const Context& dev_ctx, const DenseTensor& x, DenseTensor* out) {
  Average<T>(dev_ctx, x, AxisSet().set(), out);
}

}  // namespace

SKIFF_REGISTER_PORTABLE(reduce_sum, (ReduceKernel<T, kAdd, DataType>), float, double) {
  kernel->InputAt(0).SetDataType(kernel_key.dtype());  // The key's dtype is the output's.
}
SKIFF_REGISTER_PORTABLE(reduce_prod, (ReduceKernel<T, kMultiply>), float, double) {}
SKIFF_REGISTER_PORTABLE(reduce_max, (ReduceKernel<T, kMaximumOrNan>), float, double) {}
SKIFF_REGISTER_PORTABLE(reduce_min, (ReduceKernel<T, kMinimumOrNan>), float, double) {}
PD_REGISTER_PORTABLE_KERNEL(reduce_mean, ReduceMeanKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(mean, MeanKernel, float, double) {}

}  // namespace skiff::phi::portable
