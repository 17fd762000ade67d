// The middle of a two-stage detector: regions are proposed, assigned to levels, and pooled.
#include <algorithm>

#include "skiff/operators/common.h"
#include "skiff/operators/flops.h"

namespace skiff::operators {
namespace {

class GenerateProposalsOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Scores", "[N, A, H, W].");
    AddInput("BboxDeltas",
             "[N, 4 * A, H, W]: offsets from the anchors, as box_coder encodes them.");
    AddInput("ImShape", "[N, 2]: each image's height and width.");
    AddInput("Anchors", "[H, W, A, 4], or another shape with those elements.");
    AddInput("Variances", "Like Anchors: the unit of each offset.");
    AddAttr<int>("pre_nms_topN", "The most anchors to decode for each image; 0 for no limit.");
    AddAttr<int>("post_nms_topN", "The most regions that suppression keeps; 0 for no limit.");
    AddAttr<float>("nms_thresh",
                   "The IoU above which the worse region goes; 0 for no suppression.");
    AddAttr<float>("min_size", "Regions with a side shorter than this, or than 1, are dropped.");
    AddAttr<float>("eta", "Each region kept multiplies an nms_thresh above 0.5 by it.");
    AddAttr<bool>("pixel_offset", "A box includes its last pixel.").SetDefault(true);
    AddOutput("RpnRois", "[R, 4]. Its LoD marks the images. One without regions gets a box of 0s.");
    AddOutput("RpnRoiProbs", "[R, 1]: their scores.");
    AddOutput("RpnRoisNum", "[N] int32: each image's number of regions.").AsDispensable();
    AddComment("Decodes the best anchors, clips them to the image and suppresses overlaps.");
    SetKernel("generate_proposals");
    HasDataDependentShape();
    AddPirForm("generate_proposals")
        .Rename("pre_nms_top_n", "pre_nms_topN")
        .Rename("post_nms_top_n", "post_nms_topN");
  }
};

class DistributeFpnProposalsOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("FpnRois", "[R, 4].");
    AddInput("RoisNum", "[N] integers that divide R among images, in place of FpnRois' LoD.")
        .AsDispensable();
    AddAttr<int>("min_level", "The first level.");
    AddAttr<int>("max_level", "The last level.");
    AddAttr<int>("refer_level", "The level of a square of side refer_scale.");
    AddAttr<int>("refer_scale", "In pixels.").AtLeast(1);
    AddAttr<bool>("pixel_offset", "A box includes its last pixel.").SetDefault(true);
    AddOutput("MultiFpnRois", "For each level, its regions. Their LoD marks the images.")
        .AsDuplicable();
    AddOutput("MultiLevelRoIsNum", "For each level, [N] int32: each image's number of regions.")
        .AsDuplicable()
        .AsDispensable();
    AddOutput("RestoreIndex", "[R, 1] int32: each region's row if the levels are concatenated.");
    AddComment("Sends a region to level floor(refer_level + log2(sqrt(area) / refer_scale)).");
    HasDataDependentShape();
    AddPirForm("distribute_fpn_proposals");
  }
};

class RoiAlignOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "[N, C, H, W].");
    AddInput("ROIs", "[R, 4].");
    AddInput("RoisNum", "[N] integers that divide R among images, in place of ROIs' LoD.")
        .AsDispensable();
    AddAttr<int>("pooled_height", "Rows of bins.").SetDefault(1).AtLeast(1);
    AddAttr<int>("pooled_width", "Columns of bins.").SetDefault(1).AtLeast(1);
    AddAttr<float>("spatial_scale", "Turns the regions' coordinates into X's.").SetDefault(1);
    AddAttr<int>("sampling_ratio", "Samples along a bin's side. Below 1, its length rounded up.")
        .SetDefault(-1)
        .AtMost(4096);
    AddAttr<bool>("aligned",
                  "Pixels are centred on halves. If false, they are centred on integers, and a "
                  "region is at least one pixel wide and high.")
        .SetDefault(false);
    AddOutput("Out", "[R, C, pooled_height, pooled_width].");
    AddComment(
        "Cuts each region into bins, and averages a grid of bilinear samples in each. Samples more "
        "than a pixel outside X are 0. A bin with no samples, or no finite position, is NaN.");
    // At most, since the regions' sizes are data.
    CountsFlops([](const OperatorContext& ctx) {
      const double samples = std::max(ctx.Attr<int>("sampling_ratio"), 1);
      return 2 * static_cast<double>(ctx.Input("ROIs").dims()[0]) * Elements(ctx.Input("X"), 1) +
             8 * samples * Elements(ctx.Output("Out"));
    });
    AddPirForm("roi_align");
  }
};

}  // namespace

REGISTER_OPERATOR(generate_proposals_v2, GenerateProposalsOpMaker, EmptyGradOpMaker<OpDesc>);
REGISTER_OPERATOR(distribute_fpn_proposals, DistributeFpnProposalsOpMaker,
                  EmptyGradOpMaker<OpDesc>);
REGISTER_OPERATOR(roi_align, RoiAlignOpMaker);

}  // namespace skiff::operators
