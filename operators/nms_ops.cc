// Non-maximum suppression: from every box's score in every class, to a short list of detections.
#include "skiff/operators/common.h"

namespace skiff::operators {
namespace {

class NmsOpMaker : public OpProtoAndCheckerMaker {
 protected:
  void AddSelectionAttrs() {
    AddAttr<float>("score_threshold", "Only boxes that score more are candidates.");
    AddAttr<int>("nms_top_k", "The most candidates for each class; -1 for no limit.");
    AddAttr<int>("keep_top_k", "The most detections for each image; -1 for no limit.");
    AddAttr<int>("background_label", "A class to leave out; -1 for none.").SetDefault(0);
    AddAttr<bool>("normalized", "If false, a box includes its last pixel.").SetDefault(true);
    HasDataDependentShape();
  }
};

class MulticlassNmsOpMaker : public NmsOpMaker {
  void Make() override {
    AddInput("BBoxes",
             "[N, M, 4], or polygons [N, M, 8, 16, 24 or 32]. With Scores of rank 2, a box for "
             "each class: [M, C, 4].");
    AddInput("Scores", "[N, C, M], or [M, C] for the boxes of all images end to end.");
    AddInput("RoisNum", "[N] integers that divide M among images, in place of BBoxes' LoD.")
        .AsDispensable();
    AddSelectionAttrs();
    AddAttr<float>("nms_threshold", "A box goes if its IoU with a better one is greater.")
        .SetDefault(0.3F);
    AddAttr<float>("nms_eta", "Each box kept multiplies an nms_threshold above 0.5 by it.")
        .SetDefault(1);
    AddAttr<bool>("mark_empty", "With no detections, Out is [[-1]]. Implied by the version.")
        .SetDefault(type() == "multiclass_nms");
    AddOutput(
        "Out",
        "[D, 6]: class, score and box, in order of image and class. Its LoD marks the images.");
    AddOutput("Index", "[D, 1] int32: each box's position among all of BBoxes.").AsDispensable();
    AddOutput("NmsRoisNum", "[N] int32: each image's number of detections.").AsDispensable();
    AddComment("In each class, takes boxes best first and drops those that overlap one taken.");
    SetKernel("multiclass_nms");
    if (type() == "multiclass_nms3") AddPirForm("multiclass_nms3");
  }
};

class MatrixNmsOpMaker : public NmsOpMaker {
  void Make() override {
    AddInput("BBoxes", "[N, M, 4].");
    AddInput("Scores", "[N, C, M].");
    AddSelectionAttrs();
    AddAttr<float>("post_threshold", "Only boxes that score more after decay are kept.")
        .SetDefault(0);
    AddAttr<bool>("use_gaussian", "Decay is exp(-sigma * IoU^2), not 1 - IoU.").SetDefault(false);
    AddAttr<float>("gaussian_sigma", "The sigma of use_gaussian.").SetDefault(2);
    AddOutput("Out",
              "[D, 6]: class, decayed score and box, each image's best first. Its LoD marks the "
              "images.");
    AddOutput("Index", "[D, 1] int32: each box's position among all of BBoxes.").AsDispensable();
    AddOutput("RoisNum", "[N] int32: each image's number of detections.").AsDispensable();
    AddComment(
        "Lowers each box's score by its overlap with better ones of its class, allowing for how "
        "much those are overlapped themselves.");
    AddPirForm("matrix_nms");
  }
};

}  // namespace

REGISTER_OPERATOR(multiclass_nms, MulticlassNmsOpMaker, EmptyGradOpMaker<OpDesc>);
REGISTER_OPERATOR(multiclass_nms2, MulticlassNmsOpMaker, EmptyGradOpMaker<OpDesc>);
REGISTER_OPERATOR(multiclass_nms3, MulticlassNmsOpMaker, EmptyGradOpMaker<OpDesc>);
REGISTER_OPERATOR(matrix_nms, MatrixNmsOpMaker, EmptyGradOpMaker<OpDesc>);

}  // namespace skiff::operators
