#include "skiff/phi/infermeta/conv_chain.h"
#include "skiff/phi/infermeta/tuned_conv.h"
#include "skiff/phi/kernels/cpu/fused/conv_chain.h"

namespace skiff::phi::fused {
namespace {

const ConvAlgorithm& ChooseAlgorithm(const DDim& filter, const ChainLayerAttrs& attrs) {
  if (attrs.kind == ChainLayerKind::kBlockTranspose) return kBlockConvTranspose;
  return IsDepthwise(filter, attrs.groups) ? kDepthwiseConv : kGemmConv;
}

void PackFilter(const CPUContext& dev_ctx, const DenseTensor& filter,
                const std::vector<int>& layers, int layer, DenseTensor* packed) {
  const auto attrs = ChainLayerAttrs::Decode(layers, layer);
  CheckPackable(filter, attrs.groups);
  ChooseAlgorithm(filter.dims(), attrs).pack(dev_ctx, filter, attrs.groups, packed);
}

struct ChainPlan : KernelPlan {
  ConvChain chain;
  bool interleaves;
  std::vector<simd::Epilogue> epilogues;
  FusedOutput output;
};

ChainPlan PlanChain(const CPUContext& dev_ctx, const DenseTensor& input, TensorList filters,
                    TensorList /*biases*/, const DenseTensor* /*residual*/,
                    const std::vector<int>& layer_attrs, const std::vector<float>& epilogue_attrs,
                    DenseTensor* /*out*/) {
  std::vector<ConvChain::Layer> layers;
  const bool interleaves = input.layout() != DataLayout::NHWC;
  if (interleaves) {
    const DDim& dims = input.dims();
    const WindowAxes axes = {{{}, {dims[2], dims[2]}, {dims[3], dims[3]}}};
    layers.push_back({{dims[0], dims[1], dims[1], 1, axes}, &kInterleaveChannels});
  }
  const MetaTensorList filter_metas({filters.begin().position, filters.end().position});
  std::vector<simd::Epilogue> epilogues;
  for (const ConvGeometry& conv : MakeChainGeometry(input, filter_metas, layer_attrs)) {
    const int layer = static_cast<int>(epilogues.size());
    const auto attrs = ChainLayerAttrs::Decode(layer_attrs, layer);
    const float* numbers = &epilogue_attrs[int64_t{layer} * kChainEpilogueSize];
    layers.push_back({conv, &ChooseAlgorithm(filters[layer]->dims(), attrs)});
    epilogues.push_back({.activation = {attrs.activation, numbers[0], numbers[1]},
                         .scale = numbers[2],
                         .shift = numbers[3]});
  }
  const FusedOutput output(OutputDims(layers.back().conv), epilogues.back());
  return {{}, ConvChain(layers, dev_ctx.threads()), interleaves, std::move(epilogues), output};
}

template <typename T, typename Context>
void FusedConvChainKernel(const Context& dev_ctx, const DenseTensor& input, TensorList filters,
                          TensorList biases, const DenseTensor* residual, const ChainPlan& plan,
                          DenseTensor* out) {
  std::array<ConvChain::Operands, kMostChainLayers + 1> operands{};
  size_t count = plan.interleaves ? 1 : 0;
  for (int i = 0; i < filters.size(); ++i, ++count) {
    operands[count] = {filters[i]->data<T>(), plan.epilogues[i]};
    operands[count].epilogue.bias = biases[i]->data<T>();
  }
  plan.output.Fill(
      dev_ctx, biases[biases.size() - 1], residual, out, [&](T* sums, const simd::Epilogue& last) {
        operands[count - 1].epilogue = last;
        plan.chain.Run(dev_ctx, input.data<T>(), std::span(operands).first(count), sums);
      });
}

void Adjust(Kernel* kernel) {
  SetWeightArguments(PackFilter, kernel);
  kernel->InputAt(3).SetDataLayout(DataLayout::NHWC);
  kernel->OutputAt(0).SetDataLayout(DataLayout::NHWC);
  kernel->SetPlanner(PlanChain);
}

}  // namespace

PD_REGISTER_KERNEL(fused_conv_chain, CPU, NHWC, FusedConvChainKernel, float) { Adjust(kernel); }
// A model's first layers read its row-major input as it is.
PD_REGISTER_KERNEL(fused_conv_chain, CPU, NCHW, FusedConvChainKernel, float) { Adjust(kernel); }

}  // namespace skiff::phi::fused
