// Operators that move an image's elements between its channels and its pixels.
#include "skiff/operators/grad_op_makers.h"
#include "skiff/operators/window_op_maker.h"

namespace skiff::operators {
namespace {

class PixelShuffleOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "[N, C * r * r, H, W].");
    AddAttr<int>("upscale_factor", "r.").AtLeast(1).SetDefault(1);
    AddDataFormatAttr("data_format");
    AddOutput("Out", "[N, C, H * r, W * r].");
    AddComment("Spreads each r * r consecutive channels over a square of pixels.");
    AddPirForm("pixel_shuffle");
  }
};

class PixelUnshuffleOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "[N, C, H * r, W * r].");
    AddAttr<int>("downscale_factor", "r.").AtLeast(1).SetDefault(1);
    AddDataFormatAttr("data_format");
    AddOutput("Out", "[N, C * r * r, H, W].");
    AddComment("The inverse of pixel_shuffle.");
    AddPirForm("pixel_unshuffle");
  }
};

class ChannelShuffleOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "[N, C, H, W].");
    AddAttr<int>(type() == "shuffle_channel" ? "group" : "groups", "It must divide C.")
        .AtLeast(1)
        .SetDefault(1);
    AddDataFormatAttr("data_format");
    AddOutput("Out", "Like X.");
    AddComment("Cuts the channels into groups, and takes one from each group in turn.");
    SetKernel("channel_shuffle");
    AddPirForm(type());
  }
};

class UnfoldOpMaker : public WindowOpMaker {
  void Make() override {
    AddInput("X", "[N, C, H, W].");
    AddAttr<std::vector<int>>("kernel_sizes", "A window's height and width.")
        .HasSize({2})
        .AtLeast(1);
    AddStridesAttr(2);
    AddDilationsAttr(2);
    AddAttr<std::vector<int>>("paddings", "Zeros at the top, left, bottom and right.")
        .HasSize({4})
        .AtLeast(0);
    AddOutput("Y", "[N, C * taps, windows].");
    AddComment("Copies each window into a column.");
    AddPirForm("unfold");
  }
};

}  // namespace

REGISTER_OPERATOR(pixel_shuffle, PixelShuffleOpMaker);
REGISTER_OPERATOR(pixel_unshuffle, PixelUnshuffleOpMaker);
REGISTER_OPERATOR(channel_shuffle, ChannelShuffleOpMaker);
REGISTER_OPERATOR(shuffle_channel, ChannelShuffleOpMaker);
REGISTER_OPERATOR(unfold, UnfoldOpMaker);

REGISTER_OPERATOR(pixel_shuffle_grad, AdjointOpMaker);
REGISTER_OPERATOR(pixel_unshuffle_grad, AdjointOpMaker);
REGISTER_OPERATOR(channel_shuffle_grad, SameShapeAdjointOpMaker);
REGISTER_OPERATOR(shuffle_channel_grad, SameShapeAdjointOpMaker);
REGISTER_OPERATOR(unfold_grad, LinearGradOpMaker);

}  // namespace skiff::operators
