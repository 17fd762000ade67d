#include "skiff/operators/common.h"

namespace skiff::operators {
namespace {

class AffineChannelOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of rank 2 or more.");
    AddInput("Scale", "[C].");
    AddInput("Bias", "[C].");
    // Unlike everywhere else, Paddle takes "AnyLayout" for channels-last here.
    AddAttr<phi::DataFormat>("data_layout", "Whether C is dimension 1 or the last.")
        .InEnum({{"NCHW", phi::DataFormat::kChannelsFirst},
                 {"NHWC", phi::DataFormat::kChannelsLast},
                 {"AnyLayout", phi::DataFormat::kChannelsLast}})
        .SetDefault(phi::DataFormat::kChannelsLast);
    AddOutput("Out", "Like X.").MayOverwrite("X");
    AddComment("Out = X * Scale[c] + Bias[c], for each channel c.");
    AddPirForm("affine_channel");
  }
};

class AffineChannelGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward("X");
    AddForward("Scale");
    AddOutputGrad("Out");
    AddInputGrad("X").MayOverwrite("Out@GRAD");
    AddInputGrad("Scale");
    AddInputGrad("Bias");
    StandIn("Bias", "Scale");
  }
};

}  // namespace

REGISTER_OPERATOR(affine_channel, AffineChannelOpMaker);
REGISTER_OPERATOR(affine_channel_grad, AffineChannelGradOpMaker);

}  // namespace skiff::operators
