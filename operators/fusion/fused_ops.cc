// The operators that passes put in the place of convolutions, their gradients and products. The
// forward ones have the same slots and the same epilogue, so that one pass can extend any of them.

#include "skiff/operators/conv_ops.h"
#include "skiff/operators/flops.h"
#include "skiff/phi/common/activation.h"

namespace skiff::operators {
namespace {

class FusedOpMaker : public ConvOpMakerBase {
 protected:
  framework::SlotDef& AddSlots(const char* input, const char* filter) {
    AddInput("Input", input);
    AddInput("Filter", filter);
    AddInput("Bias", "One number for each output channel.").AsDispensable();
    AddInput("Residual", "Of the rank of Output; it broadcasts.").AsDispensable();
    return AddOutput("Output", "activation(sums + Bias + Residual) * scale + shift.")
        .MayOverwrite("Residual");
  }

  void AddEpilogueAttrs() {
    using Kind = phi::Activation::Kind;
    AddAttr<Kind>("activation", "Applied to each element.")
        .InEnum({{"identity", Kind::kIdentity},
                 {"relu", Kind::kRelu},
                 {"clip", Kind::kClip},
                 {"leaky_relu", Kind::kLeakyRelu},
                 {"hard_sigmoid", Kind::kHardSigmoid},
                 {"hard_swish", Kind::kHardSwish},
                 {"sigmoid", Kind::kSigmoid},
                 {"swish", Kind::kSwish},
                 {"tanh", Kind::kTanh},
                 {"gelu", Kind::kGelu},
                 {"gelu_tanh", Kind::kGeluTanh}})
        .SetDefault(Kind::kIdentity);
    AddAttr<std::vector<float>>("activation_args", "Its bounds, or its slope and offset.")
        .HasSize({2})
        .SetDefault({0, 0});
    AddAttr<std::vector<float>>("output_affine", "The scale and the shift.")
        .HasSize({2})
        .SetDefault({1, 0});
  }
};

class FusedConv2dOpMaker : public FusedOpMaker {
  void Make() override {
    AddSlots("[N, C, H, W].", "As in conv2d.").OfRank(4);
    AddConvAttrs(2);
    CountsFlops(ConvFlops);
    AddEpilogueAttrs();
    AddComment("conv2d with its epilogue, on channels-last memory. Passes insert it.");
  }
};

class FusedConv2dTransposeOpMaker : public FusedOpMaker {
  void Make() override {
    AddSlots("[N, C, H, W].", "As in conv2d_transpose.").OfRank(4);
    AddConvTransposeAttrs(2);
    CountsFlops(ConvTransposeFlops);
    AddEpilogueAttrs();
    AddComment("conv2d_transpose with its epilogue, on channels-last memory. Passes insert it.");
  }
};

class FusedLinearOpMaker : public FusedOpMaker {
  void Make() override {
    AddSlots("Read as a matrix [M, K].", "[K, N].");
    AddAttr<bool>("transposed", "Filter is [N, K].").SetDefault(false);
    AddAttr<int>("row_dims", "How many of Input's dimensions count rows; -1 is all but the last.")
        .AtLeast(-1)
        .SetDefault(-1);
    AddEpilogueAttrs();
    CountsFlops([](const OperatorContext& ctx) {
      return ProductFlops(ctx.Output("Output"),
                          ctx.Input("Filter").dims()[ctx.Attr<bool>("transposed") ? 1 : 0]);
    });
    AddComment("A product with packed weights, and its epilogue. Passes insert it.");
  }
};

// The two gradients are apart, so that each reads, and keeps alive, only what it needs.
template <bool kOfInput>
class FusedConv2dGradOpMaker : public ConvOpMakerBase {
  void Make() override {
    framework::SlotDef& input = AddInput("Input", "[N, C, H, W].");
    framework::SlotDef& filter = AddInput("Filter", "That of the convolution.");
    framework::SlotDef& own = (kOfInput ? input : filter).ReadsOnlyMeta();
    AddInput("Output@GRAD", "Like the convolution's Output.");
    AddAttr<bool>("transposed", "The convolution is a conv2d_transpose.").SetDefault(false);
    AddConvTransposeAttrs(2);
    AddOutput(GradVarName(own.name), "Like " + own.name + ".").OfRank(4);
    CountsFlops([](const OperatorContext& ctx) {
      return ConvGradFlops(ctx, ctx.Attr<bool>("transposed"));
    });
    AddComment("One gradient of a convolution, on channels-last memory. Passes insert it.");
  }
};

}  // namespace

REGISTER_OPERATOR(fused_conv2d, FusedConv2dOpMaker);
REGISTER_OPERATOR(fused_conv2d_transpose, FusedConv2dTransposeOpMaker);
REGISTER_OPERATOR(fused_conv2d_input_grad, FusedConv2dGradOpMaker<true>);
REGISTER_OPERATOR(fused_conv2d_filter_grad, FusedConv2dGradOpMaker<false>);
REGISTER_OPERATOR(fused_linear, FusedLinearOpMaker);

}  // namespace skiff::operators
