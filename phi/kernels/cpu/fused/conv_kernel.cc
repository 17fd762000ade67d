#include <algorithm>

#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/kernels/cpu/fused/conv_algorithms.h"

namespace skiff::phi::fused {
namespace {

// With fewer channels, Winograd's transforms cost more than they save. With more pairs of them, its
// filters, which are four times the size, take longer to read than the direct ones take to apply.
constexpr int64_t kFewestWinogradChannels = 16;
constexpr int64_t kMostWinogradChannelPairs = int64_t{256} * 256;

// From the filter and the attributes alone, since the filter is packed before any input is seen.
const ConvAlgorithm& ChooseAlgorithm(const DDim& filter, int groups,
                                     const std::vector<int>& strides,
                                     const std::vector<int>& dilations) {
  if (groups > 1) return filter[0] == groups && filter[1] == 1 ? kDepthwiseConv : kGemmConv;
  const bool dense_3x3 = filter[2] == 3 && filter[3] == 3 && strides[0] == 1 && strides[1] == 1 &&
                         dilations[0] == 1 && dilations[1] == 1;
  const bool pays = std::min(filter[0], filter[1]) >= kFewestWinogradChannels &&
                    filter[0] * filter[1] <= kMostWinogradChannelPairs;
  return dense_3x3 && pays ? kWinogradConv : kGemmConv;
}

void PackFilter(const CPUContext& dev_ctx, const DenseTensor& filter, int groups,
                const std::vector<int>& strides, const std::vector<int>& dilations,
                DenseTensor* packed) {
  CheckRank("Filter", filter, 4);
  ChooseAlgorithm(filter.dims(), groups, strides, dilations).pack(dev_ctx, filter, groups, packed);
}

struct ConvPlan : KernelPlan {
  ConvGeometry conv;
  const ConvAlgorithm* algorithm;
  FusedOutput output;
};

ConvPlan PlanConv(const CPUContext& /*dev_ctx*/, const DenseTensor& input,
                  const DenseTensor& filter, const DenseTensor* /*bias*/,
                  const DenseTensor* /*residual*/, int groups, const std::vector<int>& strides,
                  const std::vector<int>& dilations, const std::vector<int>& paddings,
                  PaddingAlgorithm padding, DataFormat format, Activation::Kind activation,
                  const std::vector<float>& activation_args,
                  const std::vector<float>& output_affine, DenseTensor* /*out*/) {
  const ConvGeometry conv =
      MakeConvGeometry(input, filter, groups, strides, dilations, paddings, padding, format);
  const DDim sums = {conv.batch, conv.out_channels, conv.height().output, conv.width().output};
  return {{},
          conv,
          &ChooseAlgorithm(filter.dims(), groups, strides, dilations),
          {sums, activation, activation_args, output_affine}};
}

template <typename T, typename Context>
void FusedConv2dKernel(const Context& dev_ctx, const DenseTensor& input, const DenseTensor& filter,
                       const DenseTensor* bias, const DenseTensor* residual, const ConvPlan& plan,
                       DenseTensor* out) {
  plan.output.Fill(dev_ctx, bias, residual, out, [&](T* sums, const simd::Epilogue& epilogue) {
    plan.algorithm->run(dev_ctx, plan.conv, input.data<T>(), filter.data<T>(), sums, epilogue);
  });
}

}  // namespace

PD_REGISTER_KERNEL(fused_conv2d, CPU, NHWC, FusedConv2dKernel, float) {
  SetWeightArguments(PackFilter, kernel);
  kernel->SetPlanner(PlanConv);
}

}  // namespace skiff::phi::fused
