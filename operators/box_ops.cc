// The operators that lay out, encode and decode boxes. A box is [xmin, ymin, xmax, ymax].
#include "skiff/operators/common.h"
#include "skiff/phi/infermeta/box.h"

namespace skiff::operators {
namespace {

class PriorBoxOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Input", "The feature map, [N, C, H, W].").ReadsOnlyMeta();
    AddInput("Image", "The network's input, of rank 4.").ReadsOnlyMeta();
    AddAttr<std::vector<float>>("min_sizes", "Sides of the basic squares, in pixels.").AtLeast(0);
    AddAttr<std::vector<float>>(
        "max_sizes", "None, or one for each min size: adds a square of side sqrt(min * max).")
        .SetDefault({});
    AddAttr<std::vector<float>>("aspect_ratios", "Widths over heights. 1 is always included.")
        .SetDefault({});
    AddAttr<std::vector<float>>("variances", "Repeated for every box.").HasSize({4});
    AddAttr<bool>("flip", "Adds the reciprocal of each aspect ratio.").SetDefault(true);
    AddAttr<bool>("clip", "Clips coordinates to [0, 1].").SetDefault(true);
    AddAttr<float>("step_w", "Pixels between columns. If either step is 0, cells tile the image.")
        .SetDefault(0);
    AddAttr<float>("step_h", "Pixels between rows.").SetDefault(0);
    AddAttr<float>("offset", "Where in its cell a box is centred, in steps.").SetDefault(0.5F);
    AddAttr<bool>("min_max_aspect_ratios_order",
                  "The square of a max size comes second, not after all aspect ratios.")
        .SetDefault(false);
    AddOutput("Boxes", "[H, W, priors, 4], as fractions of the image.");
    AddOutput("Variances", "Like Boxes.");
    AddComment("The default boxes of SSD, for each cell of a feature map.");
    AddPirForm("prior_box");
  }
};

class BoxCoderOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("PriorBox", "[P, 4].");
    AddInput("PriorBoxVar", "[P, 4]: the unit of each offset.").AsDispensable();
    AddInput("TargetBox", "Boxes [N, 4] to encode, or offsets [N, M, 4] to decode.");
    AddAttr<phi::BoxCoding>("code_type", "The direction.")
        .InEnum({{"encode_center_size", phi::BoxCoding::kEncode},
                 {"decode_center_size", phi::BoxCoding::kDecode}})
        .SetDefault(phi::BoxCoding::kEncode);
    AddAttr<bool>("box_normalized", "If false, a box includes its last pixel.").SetDefault(true);
    AddAttr<int>("axis", "In decoding, the dimension along which priors repeat.")
        .SetDefault(0)
        .AtLeast(0)
        .AtMost(1);
    AddAttr<std::vector<float>>("variance", "In place of PriorBoxVar, the same for all priors.")
        .SetDefault({})
        .HasSize({0, 4});
    AddOutput("OutputBox", "Offsets [N, P, 4], or boxes [N, M, 4].");
    AddComment(
        "Converts between boxes and their offsets from priors: the shift of the centre over the "
        "prior's size, and the logarithm of the ratio of sizes.");
    AddPirForm("box_coder");
  }
};

class YoloBoxOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "[N, A * (5 + class_num), H, W]: x, y, width, height, objectness and classes.");
    AddInput("ImgSize", "[N, 2] integers: each image's height and width.");
    AddAttr<std::vector<int>>("anchors", "The width and height of each of the A anchors.");
    AddAttr<int>("class_num", "The number of classes.").SetDefault(1).AtLeast(1);
    AddAttr<float>("conf_thresh", "A box of lower confidence is all zeros, as are its scores.")
        .SetDefault(0.01F);
    AddAttr<int>("downsample_ratio", "The network's input size over X's.").SetDefault(32);
    AddAttr<bool>("clip_bbox", "Clips boxes to the image.").SetDefault(true);
    AddAttr<float>("scale_x_y", "Widens the range of a centre around its cell.").SetDefault(1);
    AddAttr<bool>("iou_aware", "X starts with A more channels, which predict IoU.")
        .SetDefault(false);
    AddAttr<float>("iou_aware_factor", "Confidence is objectness^(1 - factor) * IoU^factor.")
        .SetDefault(0.5F);
    AddOutput("Boxes", "[N, A * H * W, 4], in pixels.");
    AddOutput("Scores", "[N, A * H * W, class_num].");
    AddComment("Decodes a YOLOv3 head.");
    AddPirForm("yolo_box");
  }
};

}  // namespace

REGISTER_OPERATOR(prior_box, PriorBoxOpMaker, EmptyGradOpMaker<OpDesc>);
REGISTER_OPERATOR(box_coder, BoxCoderOpMaker);
REGISTER_OPERATOR(yolo_box, YoloBoxOpMaker);

}  // namespace skiff::operators
