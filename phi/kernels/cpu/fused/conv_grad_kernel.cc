// The gradients of two-dimensional convolutions, on channels-last memory. That of the input is a
// convolution too, and mostly runs on the algorithms of the forward pass.

#include <algorithm>

#include "skiff/phi/core/budget.h"
#include "skiff/phi/infermeta/tuned_conv.h"
#include "skiff/phi/kernels/cpu/fused/conv_algorithms.h"
#include "skiff/phi/kernels/cpu/simd/depthwise.h"
#include "skiff/phi/kernels/funcs/packed_gemm.h"

namespace skiff::phi::fused {
namespace {

using Ints = const std::vector<int>&;

// How the gradient of the output is carried back to the input.
enum class WayBack {
  kOrdinary,  // Through a transposed convolution.
  kFlipped,   // At stride 1: by an ordinary convolution, with the filter turned round.
  kDepthwise,
  kPhases,
};

WayBack ChooseWayBack(const DDim& filter, bool transposed, int groups, Ints strides) {
  if (transposed) return WayBack::kOrdinary;
  if (strides[0] == 1 && strides[1] == 1) return WayBack::kFlipped;
  return IsDepthwise(filter, groups) ? WayBack::kDepthwise : WayBack::kPhases;
}

DDim FlippedDims(const DDim& filter, int groups) {
  return {filter[1] * groups, filter[0] / groups, filter[2], filter[3]};
}

// Reverses the taps, and exchanges the channels of the input and the output within each group.
DenseTensor Flipped(const DenseTensor& filter, int groups, ScratchGuard* scratch) {
  const int64_t outputs = filter.dims()[0] / groups;
  const int64_t inputs = filter.dims()[1];
  const int64_t taps = filter.dims().Product(2, 4);
  auto* to = scratch->Alloc<float>(filter.numel());
  DenseTensor flipped;
  SetMeta(&flipped, filter.dtype(), FlippedDims(filter.dims(), groups));
  flipped.Borrow(reinterpret_cast<std::byte*>(to), filter.nbytes(), filter.place());
  for (int64_t channel = 0; channel < groups * inputs; ++channel) {
    const float* from =
        filter.data<float>() + (channel / inputs * outputs * inputs + channel % inputs) * taps;
    for (int64_t i = 0; i < outputs; ++i, from += inputs * taps) {
      to = std::reverse_copy(from, from + taps, to);
    }
  }
  return flipped;
}

void PackForWayBack(const CPUContext& dev_ctx, const DenseTensor& filter, bool transposed,
                    int groups, Ints strides, Ints dilations, Ints paddings,
                    PaddingAlgorithm padding, DenseTensor* packed) {
  CheckPackable(filter, groups);
  const WayBack way = ChooseWayBack(filter.dims(), transposed, groups, strides);
  if (way == WayBack::kPhases) {
    return PackPhases(dev_ctx, filter, groups, strides, dilations, paddings, padding, packed);
  }
  if (way == WayBack::kFlipped && groups == 1 && filter.dims().Product(2, 4) == 1) {
    // Packing a pointwise filter transposes it, and so would only undo the flip.
    const int64_t k = filter.dims()[0];
    const int64_t n = filter.dims()[1];
    return funcs::PackRows({filter.data<float>(), n}, 0, k, k, n,
                           ReservePacked(dev_ctx, funcs::PackedSize(k, n), packed));
  }
  ScratchGuard scratch(dev_ctx);
  const DenseTensor used = way == WayBack::kFlipped ? Flipped(filter, groups, &scratch) : filter;
  ChooseAlgorithm(used.dims(), groups, strides, dilations).pack(dev_ctx, used, groups, packed);
}

// A transposed depthwise convolution. Each row of its output gathers the few that reach it.
void SpreadDepthwise(const CPUContext& dev_ctx, const ConvGeometry& conv, const float* input,
                     const float* packed, float* out) {
  const WindowAxis& height = conv.height();
  const int64_t row_size = OutputRowSize(conv);
  dev_ctx.ParallelFor(conv.batch * height.output, row_size, [&](int64_t begin, int64_t end) {
    InterruptionPoll poll;
    for (int64_t row = begin; row < end; ++row) {
      const simd::ImageRows image = InputRows(conv, input, row / height.output);
      std::fill_n(out + row * row_size, row_size, 0.0F);
      for (int64_t tap = 0; tap < height.kernel; ++tap) {
        poll.Count(row_size * conv.width().kernel);
        const int64_t reach = row % height.output - height.Position(0, tap);
        if (reach < 0 || reach % height.stride != 0 || reach / height.stride >= height.input)
          continue;
        simd::SpreadDepthwiseRow({conv.width(), conv.in_channels, image[reach / height.stride],
                                  packed, height.kernel, tap, out + row * row_size});
      }
    }
  });
}

template <typename T, typename Context>
void InputGradKernel(const Context& dev_ctx, const DenseTensor& input, const DenseTensor& filter,
                     const DenseTensor& out_grad, bool transposed, int groups, Ints strides,
                     Ints dilations, Ints paddings, PaddingAlgorithm padding, DataFormat format,
                     Ints output_padding, const IntArray& output_size, DenseTensor* input_grad) {
  ConvGeometry back =
      Reversed(MakeForwardGeometry(input, filter, transposed, groups, strides, dilations, paddings,
                                   padding, format, output_padding, output_size));
  const T* dy = out_grad.data<T>();
  const T* packed = filter.data<T>();
  T* dx = dev_ctx.template Alloc<T>(input_grad);
  const WayBack way = ChooseWayBack(filter.dims(), transposed, groups, strides);
  if (way == WayBack::kDepthwise) return SpreadDepthwise(dev_ctx, back, dy, packed, dx);
  if (way == WayBack::kPhases) return RunPhases(dev_ctx, back, dy, packed, dx, {});
  DDim dims = filter.dims();
  if (way == WayBack::kFlipped) {
    dims = FlippedDims(dims, groups);
    for (WindowAxis& axis : back.axes) {
      axis.pad_before = axis.Extent() - 1 - axis.pad_before;
      axis.pad_after = axis.Extent() - 1 - axis.pad_after;
    }
  }
  ChooseAlgorithm(dims, groups, strides, dilations).Run(dev_ctx, back, dy, packed, dx, {});
}

template <typename T, typename Context>
void FilterGradKernel(const Context& dev_ctx, const DenseTensor& input, const DenseTensor& filter,
                      const DenseTensor& out_grad, bool transposed, int groups, Ints strides,
                      Ints dilations, Ints paddings, PaddingAlgorithm padding, DataFormat format,
                      Ints output_padding, const IntArray& output_size, DenseTensor* filter_grad) {
  const ConvGeometry conv =
      MakeForwardGeometry(input, filter, transposed, groups, strides, dilations, paddings, padding,
                          format, output_padding, output_size);
  T* dw = dev_ctx.template Alloc<T>(filter_grad);
  const auto gradient = SuitsWinograd(filter.dims(), groups, strides, dilations)
                            ? WinogradFilterGradient
                            : FilterGradient;
  if (transposed) {
    gradient(dev_ctx, Reversed(conv), out_grad.data<T>(), input.data<T>(), dw);
  } else {
    gradient(dev_ctx, conv, input.data<T>(), out_grad.data<T>(), dw);
  }
}

}  // namespace

PD_REGISTER_KERNEL(fused_conv2d_input_grad, CPU, NHWC, InputGradKernel, float) {
  kernel->InputAt(1).SetPacker(PackForWayBack);
}
PD_REGISTER_KERNEL(fused_conv2d_filter_grad, CPU, NHWC, FilterGradKernel, float) {
  kernel->OutputAt(0).SetDataLayout(DataLayout::NCHW);
}

}  // namespace skiff::phi::fused
