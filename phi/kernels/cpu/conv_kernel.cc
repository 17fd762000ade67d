// Convolution by its definition: the reference for the tuned kernels, with which it shares no
// arithmetic. Each tap of a filter adds a shifted multiple of the input to the output.
#include <algorithm>

#include "skiff/phi/core/budget.h"
#include "skiff/phi/infermeta/conv.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/strided_loop.h"

namespace skiff::phi {
namespace {

enum Operand { kInput, kFilter, kOutput };
using Loop = funcs::StridedLoop<3>;

// The products that one tap contributes to one output channel, from a group's input channels.
struct TapProducts {
  Loop::Offsets start;
  Loop loop;
};

// Where the elements of a convolution's operands lie.
struct ConvAddressing {
  ConvGeometry conv;
  bool transposed;
  DataFormat format;
  ImageAxes input_strides;
  ImageAxes output_strides;

  int64_t taps() const { return conv.depth().kernel * conv.height().kernel * conv.width().kernel; }
  int64_t group_inputs() const { return conv.in_channels / conv.groups; }
  int64_t group_outputs() const { return conv.out_channels / conv.groups; }

  Loop::Offsets ChannelStart(int64_t image, int64_t channel) const {
    const int64_t first_input = channel / group_outputs() * group_inputs();
    const int64_t first_filter = transposed
                                     ? first_input * group_outputs() + channel % group_outputs()
                                     : channel * group_inputs();
    return {image * input_strides.batch + first_input * input_strides.channels,
            first_filter * taps(),
            image * output_strides.batch + channel * output_strides.channels};
  }

  TapProducts Products(Loop::Offsets start, int64_t tap) const {
    ImageAxes sizes{1, group_inputs(), {}};
    std::array<ImageAxes, 3> steps{};
    steps[kInput] = input_strides;
    steps[kFilter].channels = taps() * (transposed ? group_outputs() : 1);
    steps[kOutput].spatial = output_strides.spatial;
    start[kFilter] += tap;

    const Operand windows = transposed ? kInput : kOutput;
    const Operand image = transposed ? kOutput : kInput;
    for (int i = 2; i >= 0; --i) {
      const WindowAxis& axis = conv.axes[i];
      const int64_t index = tap % axis.kernel;
      tap /= axis.kernel;
      const Overlap overlap = transposed ? FindOverlap(axis, index, axis.input, axis.output)
                                         : FindOverlap(axis, index, axis.output, axis.input);
      sizes.spatial[i] = overlap.count;
      start[windows] += overlap.first * steps[windows].spatial[i];
      start[image] += axis.Position(overlap.first, index) * steps[image].spatial[i];
      steps[image].spatial[i] *= axis.stride;
    }
    // In the order of the input's memory, so that rows are contiguous.
    const auto ordered = [&](const ImageAxes& axes) { return FromImageAxes(axes, 5, format); };
    return {start, Loop(ordered(sizes), {ordered(steps[0]), ordered(steps[1]), ordered(steps[2])})};
  }
};

template <typename T>
void AddProducts(int64_t count, const Loop::Offsets& steps, const T* __restrict x,
                 const T* __restrict w, T* __restrict y) {
  if (steps[kInput] == 1 && steps[kFilter] == 0 && steps[kOutput] == 1) {
    for (int64_t i = 0; i < count; ++i) y[i] += *w * x[i];
  } else if (steps[kOutput] == 0) {
    T sum = 0;
    for (int64_t i = 0; i < count; ++i) sum += w[i * steps[kFilter]] * x[i * steps[kInput]];
    *y += sum;
  } else {
    for (int64_t i = 0; i < count; ++i) y[i * steps[kOutput]] += *w * x[i * steps[kInput]];
  }
}

template <typename T>
void Convolve(const CPUContext& dev_ctx, const ConvGeometry& conv, bool transposed,
              DataFormat format, const DenseTensor& input, const DenseTensor& filter,
              DenseTensor* out) {
  T* y = dev_ctx.Alloc<T>(out);
  std::fill_n(y, out->numel(), T{0});
  if (input.numel() == 0 || out->numel() == 0) return;
  const T* x = input.data<T>();
  const T* w = filter.data<T>();
  const ConvAddressing at{conv, transposed, format, ToImageAxes(Strides(input), format),
                          ToImageAxes(Strides(*out), format)};

  const int64_t planes = conv.batch * conv.out_channels;
  const int64_t cost = out->numel() / planes * at.group_inputs() * at.taps();
  dev_ctx.ParallelFor(planes, cost, [&](int64_t begin, int64_t end) {
    for (int64_t plane = begin; plane < end; ++plane) {
      const auto channel = at.ChannelStart(plane / conv.out_channels, plane % conv.out_channels);
      for (int64_t tap = 0; tap < at.taps(); ++tap) {
        CheckInterruption();
        const TapProducts products = at.Products(channel, tap);
        const Loop& loop = products.loop;
        const Loop::Offsets& start = products.start;
        loop.ForEachRow(0, loop.rows(), [&](const Loop::Offsets& row) {
          AddProducts(loop.row_size(), loop.row_strides(), x + (start[kInput] + row[kInput]),
                      w + (start[kFilter] + row[kFilter]), y + (start[kOutput] + row[kOutput]));
        });
      }
    }
  });
}

// Of an ordinary convolution: the same products, with the output's gradient in place of the filter.
template <typename T>
void FilterGradient(const CPUContext& dev_ctx, const ConvGeometry& conv, DataFormat format,
                    const DenseTensor& input, const DenseTensor& out_grad,
                    DenseTensor* filter_grad) {
  T* dw = dev_ctx.Alloc<T>(filter_grad);
  std::fill_n(dw, filter_grad->numel(), T{0});
  if (input.numel() == 0 || out_grad.numel() == 0) return;
  const T* x = input.data<T>();
  const T* dy = out_grad.data<T>();
  const ConvAddressing at{conv, /*transposed=*/false, format, ToImageAxes(Strides(input), format),
                          ToImageAxes(Strides(out_grad), format)};
  ScratchGuard scratch(dev_ctx);
  auto* sums = scratch.Alloc<double>(filter_grad->numel());
  std::fill_n(sums, filter_grad->numel(), 0.0);

  const int64_t cost = out_grad.numel() / conv.out_channels * at.group_inputs() * at.taps();
  dev_ctx.ParallelFor(conv.out_channels, cost, [&](int64_t begin, int64_t end) {
    for (int64_t plane = begin * conv.batch; plane < end * conv.batch; ++plane) {
      const auto channel = at.ChannelStart(plane % conv.batch, plane / conv.batch);
      for (int64_t tap = 0; tap < at.taps(); ++tap) {
        CheckInterruption();
        const TapProducts products = at.Products(channel, tap);
        const Loop::Offsets& start = products.start;
        products.loop.ForEach([&](const Loop::Offsets& i) {
          sums[start[kFilter] + i[kFilter]] +=
              x[start[kInput] + i[kInput]] * dy[start[kOutput] + i[kOutput]];
        });
      }
    }
  });
  std::copy_n(sums, filter_grad->numel(), dw);
}

template <typename T, typename Context>
void ConvKernel(const Context& dev_ctx, const DenseTensor& input, const DenseTensor& filter,
                int groups, const std::vector<int>& strides, const std::vector<int>& dilations,
                const std::vector<int>& paddings, PaddingAlgorithm algorithm, DataFormat format,
                DenseTensor* out) {
  const ConvGeometry conv =
      MakeConvGeometry(input, filter, groups, strides, dilations, paddings, algorithm, format);
  Convolve<T>(dev_ctx, conv, /*transposed=*/false, format, input, filter, out);
}

template <typename T, typename Context>
void ConvTransposeKernel(const Context& dev_ctx, const DenseTensor& input,
                         const DenseTensor& filter, int groups, const std::vector<int>& strides,
                         const std::vector<int>& dilations, const std::vector<int>& paddings,
                         PaddingAlgorithm algorithm, DataFormat format,
                         const std::vector<int>& output_padding, const IntArray& output_size,
                         DenseTensor* out) {
  const ConvGeometry conv =
      MakeConvTransposeGeometry(input, filter, groups, strides, dilations, paddings, algorithm,
                                format, output_padding, output_size);
  Convolve<T>(dev_ctx, conv, /*transposed=*/true, format, input, filter, out);
}

template <typename T, typename Context>
void ConvGradKernel(const Context& dev_ctx, const DenseTensor& input, const DenseTensor& filter,
                    const DenseTensor& out_grad, int groups, const std::vector<int>& strides,
                    const std::vector<int>& dilations, const std::vector<int>& paddings,
                    PaddingAlgorithm algorithm, DataFormat format, DenseTensor* input_grad,
                    DenseTensor* filter_grad) {
  const ConvGeometry conv =
      MakeConvGeometry(input, filter, groups, strides, dilations, paddings, algorithm, format);
  if (input_grad != nullptr) {
    Convolve<T>(dev_ctx, Reversed(conv), /*transposed=*/true, format, out_grad, filter, input_grad);
  }
  if (filter_grad != nullptr)
    FilterGradient<T>(dev_ctx, conv, format, input, out_grad, filter_grad);
}

template <typename T, typename Context>
void ConvTransposeGradKernel(const Context& dev_ctx, const DenseTensor& input,
                             const DenseTensor& filter, const DenseTensor& out_grad, int groups,
                             const std::vector<int>& strides, const std::vector<int>& dilations,
                             const std::vector<int>& paddings, PaddingAlgorithm algorithm,
                             DataFormat format, const std::vector<int>& output_padding,
                             const IntArray& output_size, DenseTensor* input_grad,
                             DenseTensor* filter_grad) {
  const ConvGeometry back =
      Reversed(MakeConvTransposeGeometry(input, filter, groups, strides, dilations, paddings,
                                         algorithm, format, output_padding, output_size));
  if (input_grad != nullptr) {
    Convolve<T>(dev_ctx, back, /*transposed=*/false, format, out_grad, filter, input_grad);
  }
  if (filter_grad != nullptr)
    FilterGradient<T>(dev_ctx, back, format, out_grad, input, filter_grad);
}

}  // namespace

PD_REGISTER_KERNEL(conv, CPU, ALL_LAYOUT, ConvKernel, float, double) {}
PD_REGISTER_KERNEL(conv_grad, CPU, ALL_LAYOUT, ConvGradKernel, float, double) {}
PD_REGISTER_KERNEL(conv_transpose, CPU, ALL_LAYOUT, ConvTransposeKernel, float, double) {}
PD_REGISTER_KERNEL(conv_transpose_grad, CPU, ALL_LAYOUT, ConvTransposeGradKernel, float, double) {}

}  // namespace skiff::phi
