#include <cstring>

#include "skiff/phi/infermeta/shuffle.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/copy_axes.h"
#include "skiff/phi/kernels/funcs/gradient.h"

namespace skiff::phi {
namespace {

void UnfoldKernel(const CPUContext& dev_ctx, const DenseTensor& x,
                  const std::vector<int>& kernel_sizes, const std::vector<int>& strides,
                  const std::vector<int>& dilations, const std::vector<int>& paddings,
                  DenseTensor* out) {
  const auto [depth, height, width] =
      MakeUnfoldWindows(x, kernel_sizes, strides, dilations, paddings);
  const int64_t windows = height.output * width.output;
  const size_t element_size = x.element_size();
  std::byte* result = dev_ctx.Alloc(out);
  std::memset(result, 0, out->nbytes());

  for (int64_t i = 0; i < height.kernel; ++i) {
    const Overlap rows = FindOverlap(height, i, height.output, height.input);
    for (int64_t j = 0; j < width.kernel; ++j) {
      const Overlap columns = FindOverlap(width, j, width.output, width.input);
      if (rows.count == 0 || columns.count == 0) continue;
      const int64_t from =
          height.Position(rows.first, i) * width.input + width.Position(columns.first, j);
      const int64_t to =
          (i * width.kernel + j) * windows + rows.first * width.output + columns.first;
      funcs::CopyAxis axes[] = {{x.dims().Product(0, 2), height.input * width.input,
                                 height.kernel * width.kernel * windows},
                                {rows.count, height.stride * width.input, width.output},
                                {columns.count, width.stride, 1}};
      funcs::CopyAxes(dev_ctx, axes, element_size, x.bytes() + from * element_size,
                      result + to * element_size);
    }
  }
}

template <typename T, typename Context>
void UnfoldGradKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& out_grad,
                      const std::vector<int>& kernel_sizes, const std::vector<int>& strides,
                      const std::vector<int>& dilations, const std::vector<int>& paddings,
                      DenseTensor* x_grad) {
  const WindowAxes axes = MakeUnfoldWindows(x, kernel_sizes, strides, dilations, paddings);
  const WindowAxis& height = axes[1];
  const WindowAxis& width = axes[2];
  const int64_t taps = height.kernel * width.kernel;
  const int64_t windows = height.output * width.output;
  T* sums = funcs::AllocZeros<T>(dev_ctx, x_grad);
  dev_ctx.ParallelFor(x.dims().Product(0, 2), taps * windows, [&](int64_t begin, int64_t end) {
    for (int64_t tap = begin * taps; tap < end * taps; ++tap) {
      const int64_t i = tap % taps / width.kernel;
      const int64_t j = tap % width.kernel;
      const Overlap rows = FindOverlap(height, i, height.output, height.input);
      const Overlap columns = FindOverlap(width, j, width.output, width.input);
      for (int64_t row = rows.first; row < rows.first + rows.count; ++row) {
        const T* from = out_grad.data<T>() + tap * windows + row * width.output;
        T* to = sums + (tap / taps * height.input + height.Position(row, i)) * width.input;
        for (int64_t column = columns.first; column < columns.first + columns.count; ++column) {
          to[width.Position(column, j)] += from[column];
        }
      }
    }
  });
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(unfold, CPU, ALL_LAYOUT, UnfoldKernel) {}
PD_REGISTER_KERNEL(unfold_grad, CPU, ALL_LAYOUT, UnfoldGradKernel, float, double) {}

}  // namespace skiff::phi
