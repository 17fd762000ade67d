// A transposed convolution as products. Every stride-th output along an axis is reached by the same
// taps of the filter; such a *phase* of the output is an ordinary convolution by those taps.

#include <algorithm>
#include <numeric>

#include "skiff/phi/infermeta/tuned_conv.h"
#include "skiff/phi/kernels/cpu/fused/conv_algorithms.h"
#include "skiff/phi/kernels/funcs/packed_gemm.h"

namespace skiff::phi::fused {
namespace {

// Along one axis. Positions here count from the start of the padding.
class Phase {
 public:
  Phase(const WindowAxis& axis, int64_t residue)
      : axis_(axis),
        residue_(residue),
        period_(axis.stride / std::gcd(axis.stride, axis.dilation)) {
    while (first_tap_ < period_ && first_tap_ * axis.dilation % axis.stride != residue)
      ++first_tap_;
    if (first_tap_ < period_) taps_ = CeilDiv(axis.kernel - first_tap_, period_);
  }

  int64_t taps() const { return taps_; }
  int64_t tap(int64_t i) const { return first_tap_ + i * period_; }
  int64_t FirstOutput() const {
    return ((residue_ - axis_.pad_before) % axis_.stride + axis_.stride) % axis_.stride;
  }
  int64_t Outputs() const { return CeilDiv(axis_.output - FirstOutput(), axis_.stride); }
  // The input that its i-th tap carries to the phase's first output. It may lie outside the image.
  int64_t FirstInput(int64_t i) const {
    return (FirstOutput() + axis_.pad_before - tap(i) * axis_.dilation) / axis_.stride;
  }

 private:
  WindowAxis axis_;
  int64_t residue_;
  int64_t period_;  // From one of its taps to the next.
  int64_t first_tap_ = 0;
  int64_t taps_ = 0;
};

// Calls `visit(y, x, offset)` for each phase, with where its filters start in the packed tensor:
// one matrix [taps * channels, n] for each group.
template <typename Visit>
void ForEachPhase(const WindowAxis& height, const WindowAxis& width, int64_t floats_per_tap,
                  const Visit& visit) {
  int64_t offset = 0;
  for (int64_t residue_y = 0; residue_y < height.stride; ++residue_y) {
    for (int64_t residue_x = 0; residue_x < width.stride; ++residue_x) {
      const Phase y(height, residue_y);
      const Phase x(width, residue_x);
      visit(y, x, offset);
      offset += y.taps() * x.taps() * floats_per_tap;
    }
  }
}

struct ConvTransposePlan : KernelPlan {
  ConvGeometry conv;
  FusedOutput output;
};

ConvTransposePlan PlanConvTranspose(const CPUContext& /*dev_ctx*/, const DenseTensor& input,
                                    const DenseTensor& filter, const DenseTensor* /*bias*/,
                                    const DenseTensor* /*residual*/, int groups,
                                    const std::vector<int>& strides,
                                    const std::vector<int>& dilations,
                                    const std::vector<int>& paddings, PaddingAlgorithm padding,
                                    DataFormat format, const std::vector<int>& output_padding,
                                    const IntArray& output_size, Activation::Kind activation,
                                    const std::vector<float>& activation_args,
                                    const std::vector<float>& output_affine, DenseTensor* /*out*/) {
  const ConvGeometry conv =
      MakeConvTransposeGeometry(input, filter, groups, strides, dilations, paddings, padding,
                                format, output_padding, output_size);
  return {{}, conv, {OutputDims(conv), activation, activation_args, output_affine}};
}

// One product for each group and each output line of the phase.
void RunPhase(const CPUContext& dev_ctx, const ConvGeometry& conv, const Phase& down,
              const Phase& across, const float* input, const float* zeros, const float* packed,
              float* out, const simd::Epilogue& epilogue) {
  const WindowAxis& height = conv.height();
  const WindowAxis& width = conv.width();
  const int64_t lines = down.Outputs();
  const funcs::PackedGemm gemm{.batch = conv.batch * lines * conv.groups,
                               .m = across.Outputs(),
                               .n = conv.out_channels / conv.groups,
                               .segments = down.taps() * across.taps(),
                               .depth = conv.in_channels / conv.groups,
                               .out_stride = width.stride * conv.out_channels};
  const int64_t packed_size = funcs::PackedSize(gemm.segments * gemm.depth, gemm.n);
  const auto operands_of = [&](int64_t product) {
    const int64_t group = product % conv.groups;
    const int64_t line = product / conv.groups;
    const int64_t y =
        line / lines * height.output + down.FirstOutput() + line % lines * height.stride;
    const int64_t at =
        (y * width.output + across.FirstOutput()) * conv.out_channels + group * gemm.n;
    return funcs::PackedGemm::Operands{packed + group * packed_size, out + at,
                                       EpilogueAt(epilogue, at, group * gemm.n)};
  };
  gemm.Run(dev_ctx, operands_of, [&](const funcs::PackedGemm::Rows& rows) {
    const int64_t line = rows.product / conv.groups;
    const float* image = input + line / lines * height.input * width.input * conv.in_channels +
                         rows.product % conv.groups * gemm.depth;
    const float** pointer = rows.pointers;
    for (int64_t tap_y = 0; tap_y < down.taps(); ++tap_y) {
      const int64_t y = down.FirstInput(tap_y) + line % lines;
      const int64_t columns = y >= 0 && y < height.input ? width.input : 0;
      for (int64_t tap_x = 0; tap_x < across.taps(); ++tap_x) {
        const int64_t first = across.FirstInput(tap_x) + rows.first;
        for (int64_t x = first; x < first + rows.count; ++x) {
          *pointer++ = x >= 0 && x < columns ? image + (y * columns + x) * conv.in_channels : zeros;
        }
      }
    }
  });
}

template <typename T, typename Context>
void FusedConv2dTransposeKernel(const Context& dev_ctx, const DenseTensor& input,
                                const DenseTensor& filter, const DenseTensor* bias,
                                const DenseTensor* residual, const ConvTransposePlan& plan,
                                DenseTensor* out) {
  plan.output.Fill(dev_ctx, bias, residual, out, [&](T* sums, const simd::Epilogue& epilogue) {
    // A phase's pixels are not contiguous, so a pass over stored sums is better done at the end.
    const bool finish_later = !epilogue.finishes_in_registers();
    const simd::Epilogue early =
        finish_later ? simd::Epilogue{epilogue.bias, epilogue.residual, {}} : epilogue;
    RunPhases(dev_ctx, plan.conv, input.data<T>(), filter.data<T>(), sums, early);
    if (!finish_later) return;
    dev_ctx.ParallelFor(out->numel(), 1, [&](int64_t begin, int64_t end) {
      epilogue.FinishStored(1, end - begin, sums + begin, 0);
    });
  });
}

}  // namespace

void PackPhases(const CPUContext& dev_ctx, const DenseTensor& filter, int groups,
                const std::vector<int>& strides, const std::vector<int>& dilations,
                const std::vector<int>& paddings, PaddingAlgorithm padding, DenseTensor* packed) {
  CheckPackable(filter, groups);
  CheckFewPhases(strides);
  const DDim& dims = filter.dims();
  const int64_t channels = dims[0] / groups;
  const int64_t n = dims[1];
  const int64_t taps = dims[2] * dims[3];
  const int64_t floats_per_tap = groups * funcs::PackedSize(channels, n);
  float* to = ReservePacked(dev_ctx, MultiplyDims(taps, floats_per_tap), packed);
  // Phases do not depend on the image's size, but the padding algorithm can change the dilation.
  const WindowAxes axes =
      MakeWindows({1, 1, {1, 1, 1}}, {1, dims[2], dims[3]}, strides, dilations, paddings, padding);
  ForEachPhase(
      axes[1], axes[2], floats_per_tap, [&](const Phase& y, const Phase& x, int64_t offset) {
        const int64_t k = y.taps() * x.taps() * channels;
        for (int64_t group = 0; group < groups; ++group) {
          const float* from = filter.data<float>() + group * channels * n * taps;
          int64_t row = 0;
          for (int64_t i = 0; i < y.taps(); ++i) {
            for (int64_t j = 0; j < x.taps(); ++j) {
              funcs::PackRows({from + y.tap(i) * dims[3] + x.tap(j), n * taps, taps}, row, channels,
                              k, n, to + offset + group * funcs::PackedSize(k, n));
              row += channels;
            }
          }
        }
      });
}

void RunPhases(const CPUContext& dev_ctx, const ConvGeometry& conv, const float* input,
               const float* packed, float* out, const simd::Epilogue& epilogue) {
  ScratchGuard scratch(dev_ctx);
  auto* zeros = scratch.Alloc<float>(conv.in_channels);
  std::fill_n(zeros, conv.in_channels, 0.0F);
  const int64_t floats_per_tap = conv.groups * funcs::PackedSize(conv.in_channels / conv.groups,
                                                                 conv.out_channels / conv.groups);
  ForEachPhase(conv.height(), conv.width(), floats_per_tap,
               [&](const Phase& y, const Phase& x, int64_t offset) {
                 RunPhase(dev_ctx, conv, y, x, input, zeros, packed + offset, out, epilogue);
               });
}

PD_REGISTER_KERNEL(fused_conv2d_transpose, CPU, NHWC, FusedConv2dTransposeKernel, float) {
  SetWeightArguments(PackPhases, kernel);
  kernel->SetPlanner(PlanConvTranspose);
}

}  // namespace skiff::phi::fused
