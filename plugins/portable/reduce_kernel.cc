#include "plugins/portable/move.h"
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

// Each element gets the gradient of the sum that it went into, over `divisor`.
template <typename T>
void Spread(const CustomContext& dev_ctx, const DenseTensor& out_grad, AxisSet axes,
            int64_t divisor, DenseTensor* x_grad) {
  DDim kept = x_grad->dims();
  for (int axis = 0; axis < kept.size(); ++axis) kept[axis] = axes[axis] ? 1 : kept[axis];
  const int64_t count = out_grad.numel();
  ScratchGuard scratch(dev_ctx);
  const void* shares = out_grad.data<T>();
  if (divisor > 1) {
    T* divided = scratch.Alloc<T>(count);
    Reduce(dev_ctx, {.divisor = divisor}, {count}, {}, out_grad.data<T>(), nullptr, divided);
    shares = divided;
  }
  if (x_grad->dtype() != out_grad.dtype()) {  // reduce_sum has converted X.
    void* converted = scratch.Alloc<Long>(count);
    Convert(dev_ctx, count, out_grad.dtype(), shares, x_grad->dtype(), converted, /*rounds=*/true);
    shares = converted;
  }
  StridedCopy(dev_ctx, x_grad->dtype(), x_grad->dims(), static_cast<const std::byte*>(shares),
              StretchedStrides(kept, kept.size()), dev_ctx.Alloc(x_grad), Strides(*x_grad));
}

template <typename T, typename Context>
void ReduceSumGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& out_grad,
                         const IntArray& dim, bool /*keep_dim*/, bool reduce_all,
                         DataType /*dtype*/, DenseTensor* x_grad) {
  Spread<T>(dev_ctx, out_grad, ReducedAxes(x.rank(), dim, reduce_all), 1, x_grad);
}

template <typename T, typename Context>
void ReduceMeanGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& out_grad,
                          const IntArray& dim, bool /*keep_dim*/, bool reduce_all,
                          DenseTensor* x_grad) {
  Spread<T>(dev_ctx, out_grad, ReducedAxes(x.rank(), dim, reduce_all),
            x.numel() / std::max<int64_t>(out_grad.numel(), 1), x_grad);
}

template <typename T, typename Context>
void MeanGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& out_grad,
                    DenseTensor* x_grad) {
  Spread<T>(dev_ctx, out_grad, AxisSet().set(), x.numel(), x_grad);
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
PD_REGISTER_PORTABLE_KERNEL(reduce_sum_grad, ReduceSumGradKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(reduce_mean_grad, ReduceMeanGradKernel, float, double) {}
PD_REGISTER_PORTABLE_KERNEL(mean_grad, MeanGradKernel, float, double) {}

}  // namespace skiff::phi::portable
