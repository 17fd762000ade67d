#include "skiff/phi/infermeta/tuned_conv.h"
#include "skiff/phi/kernels/cpu/fused/conv_algorithms.h"

namespace skiff::phi::fused {
namespace {

void PackFilter(const CPUContext& dev_ctx, const DenseTensor& filter, int groups,
                const std::vector<int>& strides, const std::vector<int>& dilations,
                DenseTensor* packed) {
  CheckPackable(filter, groups);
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
  return {{},
          conv,
          &ChooseAlgorithm(filter.dims(), groups, strides, dilations),
          {OutputDims(conv), activation, activation_args, output_affine}};
}

template <typename T, typename Context>
void FusedConv2dKernel(const Context& dev_ctx, const DenseTensor& input, const DenseTensor& filter,
                       const DenseTensor* bias, const DenseTensor* residual, const ConvPlan& plan,
                       DenseTensor* out) {
  plan.output.Fill(dev_ctx, bias, residual, out, [&](T* sums, const simd::Epilogue& epilogue) {
    plan.algorithm->Run(dev_ctx, plan.conv, input.data<T>(), filter.data<T>(), sums, epilogue);
  });
}

}  // namespace

PD_REGISTER_KERNEL(fused_conv2d, CPU, NHWC, FusedConv2dKernel, float) {
  SetWeightArguments(PackFilter, kernel);
  kernel->SetPlanner(PlanConv);
}

}  // namespace skiff::phi::fused
