// A transposed convolution as products. Every stride-th output along an axis is reached by the same
// taps of the filter; such a *phase* of the output is an ordinary convolution by those taps.

#include <algorithm>

#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/fused.h"
#include "skiff/phi/kernels/cpu/fused/fused_output.h"
#include "skiff/phi/kernels/funcs/packed_gemm.h"

namespace skiff::phi::fused {
namespace {

// Along one axis. Positions here count from the start of the padding.
class Phase {
 public:
  Phase(const WindowAxis& axis, int64_t residue) : axis_(axis), residue_(residue) {
    for (int64_t tap = 0; tap < axis.kernel; ++tap) {
      if (tap * axis.dilation % axis.stride == residue) taps_.push_back(tap);
    }
  }

  const std::vector<int64_t>& taps() const { return taps_; }
  int64_t FirstOutput() const {
    return ((residue_ - axis_.pad_before) % axis_.stride + axis_.stride) % axis_.stride;
  }
  int64_t Outputs() const { return CeilDiv(axis_.output - FirstOutput(), axis_.stride); }
  // The input that `tap` carries to the phase's first output. It may lie outside the image.
  int64_t FirstInput(int64_t tap) const {
    return (FirstOutput() + axis_.pad_before - tap * axis_.dilation) / axis_.stride;
  }

 private:
  WindowAxis axis_;
  int64_t residue_;
  std::vector<int64_t> taps_;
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
      offset += std::ssize(y.taps()) * std::ssize(x.taps()) * floats_per_tap;
    }
  }
}

void PackFilter(const CPUContext& dev_ctx, const DenseTensor& filter, int groups,
                const std::vector<int>& strides, const std::vector<int>& dilations,
                const std::vector<int>& paddings, PaddingAlgorithm padding, DenseTensor* packed) {
  CheckRank("Filter", filter, 4);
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
        const int64_t k = std::ssize(y.taps()) * std::ssize(x.taps()) * channels;
        for (int64_t group = 0; group < groups; ++group) {
          const float* from = filter.data<float>() + group * channels * n * taps;
          int64_t row = 0;
          for (int64_t tap_y : y.taps()) {
            for (int64_t tap_x : x.taps()) {
              funcs::PackRows({from + tap_y * dims[3] + tap_x, n * taps, taps}, row, channels, k, n,
                              to + offset + group * funcs::PackedSize(k, n));
              row += channels;
            }
          }
        }
      });
}

struct PhasePlan {
  Phase y;
  Phase x;
  int64_t packed_offset;
};

struct ConvTransposePlan : KernelPlan {
  ConvGeometry conv;
  std::vector<PhasePlan> phases;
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
  ConvTransposePlan plan{
      {}, conv, {}, {OutputDims(conv), activation, activation_args, output_affine}};
  ForEachPhase(conv.height(), conv.width(),
               groups * funcs::PackedSize(conv.in_channels / groups, filter.dims()[1]),
               [&](const Phase& y, const Phase& x, int64_t offset) {
                 plan.phases.push_back({y, x, offset});
               });
  return plan;
}

// One product for each group and each output line of the phase.
void RunPhase(const CPUContext& dev_ctx, const ConvGeometry& conv, const PhasePlan& phase,
              const float* input, const float* zeros, const float* packed, float* out,
              const simd::Epilogue& epilogue) {
  const WindowAxis& height = conv.height();
  const WindowAxis& width = conv.width();
  const int64_t lines = phase.y.Outputs();
  const funcs::PackedGemm gemm{.batch = conv.batch * lines * conv.groups,
                               .m = phase.x.Outputs(),
                               .n = conv.out_channels / conv.groups,
                               .segments = std::ssize(phase.y.taps()) * std::ssize(phase.x.taps()),
                               .depth = conv.in_channels / conv.groups,
                               .out_stride = width.stride * conv.out_channels};
  const int64_t packed_size = funcs::PackedSize(gemm.segments * gemm.depth, gemm.n);
  const auto operands_of = [&](int64_t product) {
    const int64_t group = product % conv.groups;
    const int64_t line = product / conv.groups;
    const int64_t y =
        line / lines * height.output + phase.y.FirstOutput() + line % lines * height.stride;
    const int64_t at =
        (y * width.output + phase.x.FirstOutput()) * conv.out_channels + group * gemm.n;
    return funcs::PackedGemm::Operands{packed + phase.packed_offset + group * packed_size, out + at,
                                       EpilogueAt(epilogue, at, group * gemm.n)};
  };
  gemm.Run(dev_ctx, operands_of, [&](const funcs::PackedGemm::Rows& rows) {
    const int64_t line = rows.product / conv.groups;
    const float* image = input + line / lines * height.input * width.input * conv.in_channels +
                         rows.product % conv.groups * gemm.depth;
    const float** pointer = rows.pointers;
    for (int64_t tap_y : phase.y.taps()) {
      const int64_t y = phase.y.FirstInput(tap_y) + line % lines;
      const int64_t columns = y >= 0 && y < height.input ? width.input : 0;
      for (int64_t tap_x : phase.x.taps()) {
        const int64_t first = phase.x.FirstInput(tap_x) + rows.first;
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
  const ConvGeometry& conv = plan.conv;
  ScratchGuard scratch(dev_ctx);
  T* zeros = scratch.Alloc<T>(conv.in_channels);
  std::fill_n(zeros, conv.in_channels, T{0});
  plan.output.Fill(dev_ctx, bias, residual, out, [&](T* sums, const simd::Epilogue& epilogue) {
    // A phase's pixels are not contiguous, so a pass over stored sums is better done at the end.
    const bool finish_later = !epilogue.finishes_in_registers();
    const simd::Epilogue early =
        finish_later ? simd::Epilogue{epilogue.bias, epilogue.residual, {}} : epilogue;
    for (const PhasePlan& phase : plan.phases) {
      RunPhase(dev_ctx, conv, phase, input.data<T>(), zeros, filter.data<T>(), sums, early);
    }
    if (!finish_later) return;
    dev_ctx.ParallelFor(out->numel(), 1, [&](int64_t begin, int64_t end) {
      epilogue.FinishStored(1, end - begin, sums + begin, 0);
    });
  });
}

}  // namespace

PD_REGISTER_KERNEL(fused_conv2d_transpose, CPU, NHWC, FusedConv2dTransposeKernel, float) {
  SetWeightArguments(PackFilter, kernel);
  kernel->SetPlanner(PlanConvTranspose);
}

}  // namespace skiff::phi::fused
