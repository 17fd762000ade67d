#include <algorithm>
#include <cmath>

#include "skiff/phi/kernels/cpu/common.h"

namespace skiff::phi {
namespace {

template <typename T, typename Context>
void LrnKernel(const Context& dev_ctx, const DenseTensor& x, int n, float k, float alpha,
               float beta, DataFormat format, DenseTensor* out, DenseTensor* base) {
  const AxisSplit split = SplitAtAxis(x, ChannelAxis(format, x.rank()));
  const T* from = x.data<T>();
  T* to = dev_ctx.template Alloc<T>(out);
  T* bases = base != nullptr ? dev_ctx.template Alloc<T>(base) : nullptr;
  dev_ctx.ParallelFor(split.outer * split.size, split.inner * n, [&](int64_t begin, int64_t end) {
    for (int64_t plane = begin; plane < end; ++plane) {
      const int64_t channel = plane % split.size;
      const int64_t first = -std::min<int64_t>(n / 2, channel) * split.inner;
      const int64_t last = std::min<int64_t>(n / 2, split.size - 1 - channel) * split.inner;
      for (int64_t i = plane * split.inner; i < (plane + 1) * split.inner; ++i) {
        T sum = 0;
        for (int64_t j = i + first; j <= i + last; j += split.inner) sum += from[j] * from[j];
        const T energy = k + alpha * sum;
        to[i] = from[i] * std::pow(energy, T{-beta});
        if (bases != nullptr) bases[i] = energy;
      }
    }
  });
}

}  // namespace

PD_REGISTER_KERNEL(lrn, CPU, ALL_LAYOUT, LrnKernel, float, double) {}
PD_REGISTER_KERNEL(lrn, CPU, NHWC, LrnKernel, float) {}

}  // namespace skiff::phi
