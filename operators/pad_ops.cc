#include "skiff/operators/grad_op_makers.h"
#include "skiff/phi/infermeta/pad.h"

namespace skiff::operators {
namespace {

class PadOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of any shape.");
    AddAttr<IntArray>("paddings", "Two for each dimension: before and after.").AtLeast(0);
    AddAttr<Scalar>("pad_value", "What the new elements hold.").SetDefault(0.0F);
    AddOutput("Out", "X, padded.");
    AddComment("Surrounds X with a constant.");
    AddPirForm("pad").Operands({"X", "pad_value"});
  }
};

template <int kAxes>
class PadImageOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", kAxes == 2 ? "[N, C, H, W]." : "[N, C, D, H, W].");
    AddAttr<IntArray>("paddings",
                      kAxes == 2 ? "Top, bottom, left, right. A negative one crops."
                                 : "Left, right, top, bottom, front, back. A negative one crops.")
        .HasSize({2 * kAxes})
        .FromTensor("Paddings")
        .AsShape();
    AddAttr<phi::PadMode>("mode", "reflect mirrors X about its edge, which it does not repeat.")
        .InEnum({{"constant", phi::PadMode::kConstant},
                 {"reflect", phi::PadMode::kReflect},
                 {kAxes == 2 ? "edge" : "replicate", phi::PadMode::kReplicate},
                 {"circular", phi::PadMode::kCircular}})
        .SetDefault(phi::PadMode::kConstant);
    AddAttr<Scalar>(kAxes == 2 ? "pad_value" : "value", "The constant.").SetDefault(0.0F);
    AddDataFormatAttr("data_format");
    AddOutput("Out", "X, padded.");
    AddComment("Pads the spatial dimensions.");
    SetKernel("pad_image");
    if (kAxes == 3) AddPirForm("pad3d").Operands({"X", "paddings"}).Rename("pad_value", "value");
  }
};

}  // namespace

REGISTER_OPERATOR(pad, PadOpMaker);
REGISTER_OPERATOR(pad2d, PadImageOpMaker<2>);
REGISTER_OPERATOR(pad3d, PadImageOpMaker<3>);

REGISTER_OPERATOR(pad_grad, AdjointOpMaker);
REGISTER_OPERATOR(pad2d_grad, LinearGradOpMaker);
REGISTER_OPERATOR(pad3d_grad, LinearGradOpMaker);

}  // namespace skiff::operators
