// Operators that read images at positions that are themselves data.
#include "skiff/operators/flops.h"
#include "skiff/operators/window_op_maker.h"
#include "skiff/phi/infermeta/sampling.h"

namespace skiff::operators {
namespace {

constexpr const char* kAlignCorners =
    "-1 and 1 are the centres of the outermost pixels, and not their outer edges.";

class AffineGridOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Theta", "[N, 2, 3] or [N, 3, 4].");
    AddAttr<IntArray>("output_shape", "[N, C, H, W] or [N, C, D, H, W]. N and C are ignored.")
        .HasSize({4, 5})
        .FromTensor("OutputShape")
        .AsShape();
    AddAttr<bool>("align_corners", kAlignCorners).SetDefault(true);
    AddOutput("Output", "[N, H, W, 2] or [N, D, H, W, 3].");
    AddComment(
        "A Grid for grid_sampler: Theta times (x, y, 1) or (x, y, z, 1) for each pixel, whose "
        "coordinates run from -1 to 1.");
    AddPirForm("affine_grid").Operands({"Theta", "output_shape"});
  }
};

class GridSamplerOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "[N, C, H, W] or [N, C, D, H, W].");
    AddInput("Grid",
             "[N, sizes..., 2 or 3]: positions (x, y) or (x, y, z), from -1 to 1 within X.");
    AddAttr<phi::GridSampleMode>("mode", "How neighbours are blended.")
        .InEnum({{"bilinear", phi::GridSampleMode::kLinear},
                 {"nearest", phi::GridSampleMode::kNearest}})
        .SetDefault(phi::GridSampleMode::kLinear);
    AddAttr<phi::GridPadding>("padding_mode", "What lies outside X.")
        .InEnum({{"zeros", phi::GridPadding::kZeros},
                 {"border", phi::GridPadding::kBorder},
                 {"reflection", phi::GridPadding::kReflection}})
        .SetDefault(phi::GridPadding::kZeros);
    AddAttr<bool>("align_corners", kAlignCorners).SetDefault(true);
    AddAttr<bool>("halves_to_even",
                  "How nearest rounds in Paddle 3. Paddle 2 takes halves away from zero, and at "
                  "rank 5 gives zero anywhere beyond the centres of the outermost pixels.")
        .SetDefault(false);
    AddOutput("Output", "[N, C, sizes...].");
    AddComment("Reads X at each position of Grid.");
    SetKernel("grid_sample");
    AddPirForm("grid_sample").Set("halves_to_even", true);
  }
};

class DeformableConvOpMaker : public WindowOpMaker {
  void Make() override {
    AddInput("Input", "[N, C, H, W].");
    AddInput("Offset", "[N, deformable_groups * taps * 2, windows...]: how far down, then across.");
    AddInput("Filter", "[M, C / groups, window...].");
    AddInput("Mask", "[N, deformable_groups * taps, windows...]: a factor for each tap.")
        .AsDispensable();
    AddAttr<int>("groups", "As in conv2d.").AtLeast(1).SetDefault(1);
    AddStridesAttr(2);
    AddDilationsAttr(2);
    AddAttr<std::vector<int>>("paddings", "One for each spatial axis.")
        .HasSize({2})
        .AtLeast(0)
        .SetDefault({0, 0});
    AddAttr<int>("deformable_groups", "The channels divide into this many that move together.")
        .AtLeast(1)
        .SetDefault(1);
    AddAttr<int>("im2col_step", "Has no effect on the result.").SetDefault(64).AsUnused();
    AddOutput("Output", "[N, M, windows...].");
    AddComment("conv2d, with each tap of each window moved by an offset and read bilinearly.");
    CountsFlops(ConvFlops);
    SetKernel("deformable_conv");
    if (type() == "deformable_conv") {
      // Paddle 2 has a separate operator for the case without a mask.
      AddPirForm("deformable_conv").Adjust([](OpDesc* op) {
        if (op->Input("Mask").empty()) op->SetType("deformable_conv_v1");
      });
    }
  }
};

}  // namespace

REGISTER_OPERATOR(affine_grid, AffineGridOpMaker);
REGISTER_OPERATOR(grid_sampler, GridSamplerOpMaker);
REGISTER_OPERATOR(deformable_conv, DeformableConvOpMaker);
REGISTER_OPERATOR(deformable_conv_v1, DeformableConvOpMaker);

}  // namespace skiff::operators
