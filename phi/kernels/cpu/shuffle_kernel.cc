#include <algorithm>
#include <cstring>
#include <optional>

#include "skiff/phi/infermeta/reshape.h"
#include "skiff/phi/infermeta/shuffle.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/gradient.h"
#include "skiff/phi/kernels/funcs/strided_copy.h"
#include "skiff/phi/kernels/funcs/strided_loop.h"

namespace skiff::phi {
namespace {

struct CopyAxis {
  int64_t size;
  int64_t from_stride;
  int64_t to_stride;
};

// Walks the axes in the order of the target's memory, whatever its layout is.
void CopyAxes(const CPUContext& dev_ctx, std::span<CopyAxis> axes, size_t element_size,
              const std::byte* from, std::byte* to) {
  std::sort(axes.begin(), axes.end(),
            [](const CopyAxis& a, const CopyAxis& b) { return a.to_stride > b.to_stride; });
  DDim dims;
  DDim from_strides;
  DDim to_strides;
  for (const CopyAxis& axis : axes) {
    dims.push_back(axis.size);
    from_strides.push_back(axis.from_stride);
    to_strides.push_back(axis.to_stride);
  }
  funcs::StridedCopy(dev_ctx, dims, element_size, from, from_strides, to, to_strides);
}

// From the tensor with more channels to the one with more pixels.
std::array<CopyAxis, 6> SpreadingAxes(const MetaTensor& deep, const MetaTensor& wide, int factor,
                                      DataFormat format) {
  const ImageAxes sizes = ToImageAxes(deep.dims(), format);
  const ImageAxes from = ToImageAxes(Strides(deep), format);
  const ImageAxes to = ToImageAxes(Strides(wide), format);
  const int64_t square = int64_t{factor} * factor;
  return {{{sizes.batch, from.batch, to.batch},
           {sizes.channels / square, from.channels * square, to.channels},
           {sizes.spatial[1], from.spatial[1], to.spatial[1] * factor},
           {factor, from.channels * factor, to.spatial[1]},
           {sizes.spatial[2], from.spatial[2], to.spatial[2] * factor},
           {factor, from.channels, to.spatial[2]}}};
}

void PixelShuffleKernel(const CPUContext& dev_ctx, const DenseTensor& x, int factor,
                        DataFormat format, DenseTensor* out) {
  auto axes = SpreadingAxes(x, *out, factor, format);
  CopyAxes(dev_ctx, axes, x.element_size(), x.bytes(), dev_ctx.Alloc(out));
}

void PixelUnshuffleKernel(const CPUContext& dev_ctx, const DenseTensor& x, int factor,
                          DataFormat format, DenseTensor* out) {
  auto axes = SpreadingAxes(*out, x, factor, format);
  for (CopyAxis& axis : axes) std::swap(axis.from_stride, axis.to_stride);
  CopyAxes(dev_ctx, axes, x.element_size(), x.bytes(), dev_ctx.Alloc(out));
}

void ChannelShuffleKernel(const CPUContext& dev_ctx, const DenseTensor& x, int groups,
                          DataFormat format, DenseTensor* out) {
  const AxisSplit split = SplitAtAxis(x, ChannelAxis(format, x.rank()));
  const int64_t members = split.size / groups;
  const int64_t image = split.size * split.inner;
  CopyAxis axes[] = {{split.outer, image, image},
                     {members, split.inner, groups * split.inner},
                     {groups, members * split.inner, split.inner},
                     {split.inner, 1, 1}};
  CopyAxes(dev_ctx, axes, x.element_size(), x.bytes(), dev_ctx.Alloc(out));
}

void ChannelShuffleGradKernel(const CPUContext& dev_ctx, const DenseTensor& out_grad, int groups,
                              DataFormat format, DenseTensor* x_grad) {
  const int64_t channels = out_grad.dims()[ChannelAxis(format, out_grad.rank())];
  ChannelShuffleKernel(dev_ctx, out_grad, static_cast<int>(channels / groups), format, x_grad);
}

// The strides with which the memory of `x`, which is not empty, is that of x reshaped to `dims`.
// There are none if one of those would span axes that are apart in memory.
std::optional<DDim> ReshapedStrides(const MetaTensor& x, const DDim& dims) {
  const funcs::StridedLoop<1> runs(x.dims(), {Strides(x)});
  DDim strides = DDim::Filled(dims.size(), 0);
  int run = 0;
  int64_t covered = 1;  // Of that run, by the axes so far.
  for (int axis = dims.size() - 1; axis >= 0; --axis) {
    if (dims[axis] == 1) continue;
    strides[axis] = runs.strides(run)[0] * covered;
    covered *= dims[axis];
    if (covered > runs.size(run)) return std::nullopt;
    if (covered == runs.size(run)) {
      ++run;
      covered = 1;
    }
  }
  return strides;
}

// A reshape, a transpose and perhaps another reshape, as one copy. Only a reshape that
// channels-last memory cannot express costs another, by way of row-major order.
void CopyPermuted(const CPUContext& dev_ctx, const DenseTensor& x, const DDim& reshaped,
                  const DDim& permutation, DenseTensor* out) {
  const int rank = reshaped.size();
  DDim transposed;
  for (int64_t axis : permutation) transposed.push_back(reshaped[axis]);
  const std::optional<DDim> x_strides = ReshapedStrides(x, reshaped);
  const std::optional<DDim> out_strides = ReshapedStrides(*out, transposed);
  const DDim from_strides = x_strides.value_or(RowMajorStrides(reshaped));
  const DDim to_strides = out_strides.value_or(RowMajorStrides(transposed));
  std::array<CopyAxis, DDim::kMaxRank> axes{};
  for (int i = 0; i < rank; ++i) {
    axes[i] = {transposed[i], from_strides[permutation[i]], to_strides[i]};
  }

  ScratchGuard scratch(dev_ctx);
  const auto bytes = static_cast<int64_t>(x.nbytes());
  const std::byte* from = x.bytes();
  if (!x_strides) {
    auto* row_major = scratch.Alloc<std::byte>(bytes);
    funcs::StridedCopy(dev_ctx, x.dims(), x.element_size(), from, Strides(x), row_major,
                       RowMajorStrides(x.dims()));
    from = row_major;
  }
  std::byte* to = out_strides ? dev_ctx.Alloc(out) : scratch.Alloc<std::byte>(bytes);
  CopyAxes(dev_ctx, std::span(axes).first(rank), x.element_size(), from, to);
  if (!out_strides) funcs::GatherStrided(dev_ctx, to, RowMajorStrides(out->dims()), out);
}

DDim ReshapedDims(const MetaTensor& x, const IntArray& shape) {
  MetaTensor reshaped;
  ReshapeInferMeta({x.dtype(), x.dims()}, shape, &reshaped, {});
  return reshaped.dims();
}

template <typename... OutShape>
void ReshapeTransposeKernel(const CPUContext& dev_ctx, const DenseTensor& x, const IntArray& shape,
                            const std::vector<int>& axes, OutShape... /*unused*/,
                            DenseTensor* out) {
  const DDim reshaped = ReshapedDims(x, shape);
  DDim permutation;
  for (int axis : axes) permutation.push_back(NormalizeAxis(axis, reshaped.size()));
  CopyPermuted(dev_ctx, x, reshaped, permutation, out);
}

void ShuffleGradKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& out_grad,
                       const IntArray& shape, const std::vector<int>& axes, DenseTensor* x_grad) {
  const DDim reshaped = ReshapedDims(x, shape);
  DDim transposed;
  DDim inverse = reshaped;
  for (int axis : axes) {
    const int from = NormalizeAxis(axis, reshaped.size());
    inverse[from] = transposed.size();
    transposed.push_back(reshaped[from]);
  }
  CopyPermuted(dev_ctx, out_grad, transposed, inverse, x_grad);
}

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
      CopyAxis axes[] = {{x.dims().Product(0, 2), height.input * width.input,
                          height.kernel * width.kernel * windows},
                         {rows.count, height.stride * width.input, width.output},
                         {columns.count, width.stride, 1}};
      CopyAxes(dev_ctx, axes, element_size, x.bytes() + from * element_size,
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

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pixel_shuffle, CPU, ALL_LAYOUT, PixelShuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pixel_shuffle, CPU, NHWC, PixelShuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pixel_unshuffle, CPU, ALL_LAYOUT, PixelUnshuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pixel_unshuffle, CPU, NHWC, PixelUnshuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(channel_shuffle, CPU, ALL_LAYOUT, ChannelShuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(channel_shuffle, CPU, NHWC, ChannelShuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(fused_shuffle, CPU, ALL_LAYOUT,
                                 ReshapeTransposeKernel<const IntArray&>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(fused_shuffle, CPU, NHWC,
                                 ReshapeTransposeKernel<const IntArray&>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(fused_shuffle_grad, CPU, ALL_LAYOUT, ShuffleGradKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(fused_shuffle_grad, CPU, NHWC, ShuffleGradKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(fused_reshape_transpose, CPU, ALL_LAYOUT,
                                 ReshapeTransposeKernel<>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(fused_reshape_transpose, CPU, NHWC, ReshapeTransposeKernel<>) {
  kernel->OutputAt(0).SetDataLayout(DataLayout::NCHW);
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(unfold, CPU, ALL_LAYOUT, UnfoldKernel) {}

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pixel_shuffle_grad, CPU, ALL_LAYOUT, PixelUnshuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pixel_shuffle_grad, CPU, NHWC, PixelUnshuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pixel_unshuffle_grad, CPU, ALL_LAYOUT, PixelShuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pixel_unshuffle_grad, CPU, NHWC, PixelShuffleKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(channel_shuffle_grad, CPU, ALL_LAYOUT, ChannelShuffleGradKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(channel_shuffle_grad, CPU, NHWC, ChannelShuffleGradKernel) {}
PD_REGISTER_KERNEL(unfold_grad, CPU, ALL_LAYOUT, UnfoldGradKernel, float, double) {}

}  // namespace skiff::phi
