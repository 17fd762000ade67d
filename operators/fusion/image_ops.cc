// Operators that passes put in the place of several steps over channels-last images.

#include "skiff/operators/common.h"
#include "skiff/phi/infermeta/conv_chain.h"

namespace skiff::operators {
namespace {

double ChainFlops(const framework::OperatorContext& ctx) {
  const auto& layers = ctx.Attr<std::vector<int>>("layers");
  const phi::MetaTensorList filters = ctx.Inputs("Filter");
  const std::vector<phi::ConvGeometry> convs =
      MakeChainGeometry(ctx.Input("Input"), filters, layers);
  double flops = 0;
  for (int i = 0; i < filters.size(); ++i) {
    const bool transposed =
        phi::ChainLayerAttrs::Decode(layers, i).kind == phi::ChainLayerKind::kBlockTranspose;
    const auto windows = transposed ? &phi::WindowAxis::input : &phi::WindowAxis::output;
    flops += 2.0 * convs[i].batch * (convs[i].height().*windows) * (convs[i].width().*windows) *
             filters[i]->numel();
  }
  return flops;
}

class FusedConvChainOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Input", "[N, C, H, W].");
    AddInput("Filter", "One for each layer.").AsDuplicable();
    AddInput("Bias", "One for each layer.").AsDuplicable();
    AddInput("Residual", "For the last layer, as in fused_conv2d.").AsDispensable();
    AddAttr<std::vector<int>>("layers",
                              "For each: its kind, groups, activation, two strides, two dilations "
                              "and four paddings.");
    AddAttr<std::vector<float>>("epilogues", "For each: its activation_args and output_affine.");
    AddOutput("Output", "That of the last layer.").MayOverwrite("Residual").OfRank(4);
    AddComment("Fused convolutions in a row, run a few rows at a time. Passes insert it.");
    CountsFlops(ChainFlops);
  }
};

class FusedUpsampleOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Each [N, window * window * C, H / scale, W / scale].").AsDuplicable();
    AddInput("Addend", "[N, C, H, W]; all but C broadcast.").AsDispensable();
    AddInput("Gate", "[N, C, 1, 1]. It multiplies Addend.").AsDispensable();
    AddInput("Like", "Must have that N, H and W.").AsDispensable().ReadsOnlyMeta();
    AddAttr<std::vector<int>>("scales", "A power of two for each X.").AtLeast(2);
    AddAttr<int>("window",
                 "1 or 3. Each group of C channels is one tap, and is shifted to its place in the "
                 "window.")
        .AtLeast(1)
        .AtMost(3)
        .SetDefault(1);
    AddOutput("Out", "[N, C, H, W].").MayOverwrite("Addend").OfRank(4);
    AddComment(
        "Addend * Gate, plus every tap of every X with its pixels repeated. Passes insert it.");
  }
};

}  // namespace

REGISTER_OPERATOR(fused_conv_chain, FusedConvChainOpMaker);
REGISTER_OPERATOR(fused_upsample, FusedUpsampleOpMaker);

}  // namespace skiff::operators
