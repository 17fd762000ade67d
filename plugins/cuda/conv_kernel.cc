// Convolutions of every kind, on cuDNN. Depthwise ones are those with a group for each channel.

#include "plugins/cuda/convolution.h"
#include "plugins/portable/epilogue.h"
#include "skiff/phi/core/kernel_registry.h"
#include "skiff/phi/kernels/funcs/optional.h"

namespace skiff::cuda {
namespace {

using namespace phi;
using Floats = const std::vector<float>&;
using Ints = const std::vector<int>&;

template <typename T>
Convolution<T> PlanConv(const GPUContext& dev_ctx, const DenseTensor& input,
                        const DenseTensor& filter, int groups, Ints strides, Ints dilations,
                        Ints paddings, PaddingAlgorithm padding, DataFormat format,
                        DenseTensor* /*out*/) {
  return {dev_ctx,
          MakeConvGeometry(input, filter, groups, strides, dilations, paddings, padding, format),
          /*transposed=*/false, input.rank(), format};
}

template <typename T>
Convolution<T> PlanConvTranspose(const GPUContext& dev_ctx, const DenseTensor& input,
                                 const DenseTensor& filter, int groups, Ints strides,
                                 Ints dilations, Ints paddings, PaddingAlgorithm padding,
                                 DataFormat format, Ints output_padding,
                                 const IntArray& output_size, DenseTensor* /*out*/) {
  return {dev_ctx,
          MakeConvTransposeGeometry(input, filter, groups, strides, dilations, paddings, padding,
                                    format, output_padding, output_size),
          /*transposed=*/true, input.rank(), format};
}

template <typename T, typename Context>
void ConvKernel(const Context& dev_ctx, const DenseTensor& input, const DenseTensor& filter,
                const Convolution<T>& conv, DenseTensor* out) {
  conv.Run(dev_ctx, input.data<T>(), filter.data<T>(), dev_ctx.template Alloc<T>(out));
}

struct FusedPlan : KernelPlan {
  Convolution<float> conv;
  portable::Epilogue epilogue;
};

FusedPlan PlanFusedConv(const GPUContext& dev_ctx, const DenseTensor& input,
                        const DenseTensor& filter, const DenseTensor* /*bias*/,
                        const DenseTensor* /*residual*/, int groups, Ints strides, Ints dilations,
                        Ints paddings, PaddingAlgorithm padding, DataFormat format,
                        Activation::Kind activation, Floats activation_args, Floats output_affine,
                        DenseTensor* out) {
  return {{},
          PlanConv<float>(dev_ctx, input, filter, groups, strides, dilations, paddings, padding,
                          format, out),
          portable::MakeEpilogue(activation, activation_args, output_affine)};
}

FusedPlan PlanFusedConvTranspose(const GPUContext& dev_ctx, const DenseTensor& input,
                                 const DenseTensor& filter, const DenseTensor* /*bias*/,
                                 const DenseTensor* /*residual*/, int groups, Ints strides,
                                 Ints dilations, Ints paddings, PaddingAlgorithm padding,
                                 DataFormat format, Ints output_padding,
                                 const IntArray& output_size, Activation::Kind activation,
                                 Floats activation_args, Floats output_affine, DenseTensor* out) {
  return {{},
          PlanConvTranspose<float>(dev_ctx, input, filter, groups, strides, dilations, paddings,
                                   padding, format, output_padding, output_size, out),
          portable::MakeEpilogue(activation, activation_args, output_affine)};
}

template <typename T, typename Context>
void FusedConvKernel(const Context& dev_ctx, const DenseTensor& input, const DenseTensor& filter,
                     const DenseTensor* bias, const DenseTensor* residual, const FusedPlan& plan,
                     DenseTensor* out) {
  const DDim& sum_dims = plan.conv.sum_dims();
  const EpilogueRequest request = {plan.epilogue, bias != nullptr,
                                   residual != nullptr && residual->dims() != sum_dims};
  if (plan.conv.TryRunFused(dev_ctx, request, input.data<T>(), filter.data<T>(),
                            funcs::DataOrNull<T>(bias), funcs::DataOrNull<T>(residual),
                            dev_ctx.template Alloc<T>(out))) {
    return;
  }
  const portable::FusedOutput output(dev_ctx, sum_dims, /*channel_axis=*/1, bias, residual, out);
  plan.conv.Run(dev_ctx, input.data<T>(), filter.data<T>(), output.sums());
  output.Finish(plan.epilogue);
}

}  // namespace

PD_REGISTER_KERNEL(conv, GPU, ALL_LAYOUT, ConvKernel, float) {
  kernel->SetPlanner(PlanConv<float>);
}
PD_REGISTER_KERNEL(conv, GPU, ALL_LAYOUT, ConvKernel, double) {
  kernel->SetPlanner(PlanConv<double>);
}
PD_REGISTER_KERNEL(conv_transpose, GPU, ALL_LAYOUT, ConvKernel, float) {
  kernel->SetPlanner(PlanConvTranspose<float>);
}
PD_REGISTER_KERNEL(conv_transpose, GPU, ALL_LAYOUT, ConvKernel, double) {
  kernel->SetPlanner(PlanConvTranspose<double>);
}
PD_REGISTER_KERNEL(fused_conv2d, GPU, ALL_LAYOUT, FusedConvKernel, float) {
  kernel->SetPlanner(PlanFusedConv);
}
PD_REGISTER_KERNEL(fused_conv2d_transpose, GPU, ALL_LAYOUT, FusedConvKernel, float) {
  kernel->SetPlanner(PlanFusedConvTranspose);
}

}  // namespace skiff::cuda
