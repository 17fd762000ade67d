#include "skiff/operators/conv_ops.h"

#include "skiff/operators/flops.h"

namespace skiff::operators {

void ConvOpMakerBase::AddConvAttrs(int axes) {
  AddAttr<int>("groups", "The channels divide into this many separate convolutions.")
      .AtLeast(1)
      .SetDefault(1);
  AddStridesAttr(axes);
  AddDilationsAttr(axes);
  AddPaddingAttrs(axes);
  AddDataFormatAttr("data_format");
}

void ConvOpMakerBase::AddConvTransposeAttrs(int axes) {
  AddConvAttrs(axes);
  AddAttr<std::vector<int>>("output_padding", "Added to the end of each spatial axis of Output.")
      .HasSize({0, axes})
      .AtLeast(0)
      .SetDefault({});
  AddAttr<IntArray>("output_size", "The spatial sizes of Output. It wins over output_padding.")
      .HasSize({0, axes})
      .AtLeast(phi::kUnknownDim)
      .AsShape()
      .SetDefault({});
}

namespace {

constexpr const char* kIgnored = "Ignored, as it is by Paddle without oneDNN.";

template <int kAxes>
class ConvOpMaker : public ConvOpMakerBase {
  void Make() override {
    AddInput("Input", kAxes == 2 ? "[N, C, H, W]." : "[N, C, D, H, W].");
    AddInput("Filter", "[M, C / groups, window...], whatever data_format is.");
    AddInput("Bias", kIgnored).AsDispensable().AsUnused();
    AddInput("ResidualData", kIgnored).AsDispensable().AsUnused();
    AddConvAttrs(kAxes);
    AddOutput("Output", "[N, M, windows...].");
    AddComment("Correlates each window of Input, padded with zeros, with each of the M filters.");
    CountsFlops(ConvFlops);
    SetKernel("conv");
    AddPirForm(type()).Operands({"Input", "Filter"});
  }
};

template <int kAxes>
class ConvTransposeOpMaker : public ConvOpMakerBase {
  void Make() override {
    AddInput("Input", kAxes == 2 ? "[N, C, H, W]." : "[N, C, D, H, W].");
    AddInput("Filter", "[C, M / groups, window...], whatever data_format is.");
    AddInput("Bias", kIgnored).AsDispensable().AsUnused();
    AddConvTransposeAttrs(kAxes);
    AddOutput("Output", "[N, M, sizes...].");
    AddComment("Each element of Input adds its multiple of a filter to a window of Output.");
    CountsFlops(ConvTransposeFlops);
    SetKernel("conv_transpose");
    if (kAxes == 2) {
      AddPirForm(type()).Operands({"Input", "Filter", "output_size"});
    } else {
      AddPirForm(type()).Operands({"Input", "Filter"});
    }
  }
};

class ConvGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    GradOpProtoMaker::Make();
    CountsFlops([](const OperatorContext& ctx) {
      const bool transposed = ctx.Type().ends_with("transpose_grad");
      return (ctx.HasOutput("Input@GRAD") + ctx.HasOutput("Filter@GRAD")) *
             ConvGradFlops(ctx, transposed);
    });
  }
};

}  // namespace

REGISTER_OPERATOR(conv2d, ConvOpMaker<2>);
REGISTER_OPERATOR(conv2d_grad, ConvGradOpMaker);
REGISTER_OPERATOR(depthwise_conv2d, ConvOpMaker<2>);
REGISTER_OPERATOR(depthwise_conv2d_grad, ConvGradOpMaker);
REGISTER_OPERATOR(conv3d, ConvOpMaker<3>);
REGISTER_OPERATOR(conv3d_grad, ConvGradOpMaker);
REGISTER_OPERATOR(conv2d_transpose, ConvTransposeOpMaker<2>);
REGISTER_OPERATOR(conv2d_transpose_grad, ConvGradOpMaker);
REGISTER_OPERATOR(depthwise_conv2d_transpose, ConvTransposeOpMaker<2>);
REGISTER_OPERATOR(depthwise_conv2d_transpose_grad, ConvGradOpMaker);
REGISTER_OPERATOR(conv3d_transpose, ConvTransposeOpMaker<3>);
REGISTER_OPERATOR(conv3d_transpose_grad, ConvGradOpMaker);

}  // namespace skiff::operators
