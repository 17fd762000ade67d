#include "skiff/operators/grad_op_makers.h"
#include "skiff/phi/infermeta/interpolate.h"

namespace skiff::operators {
namespace {

// All of these operators are one: interp_method says what they do, whatever they are called.
class InterpolateOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    using Method = phi::InterpolationMethod;
    const bool v2 = type().ends_with("_v2");
    AddInput("X", "[N, C, W] for linear, [N, C, D, H, W] for trilinear, or else [N, C, H, W].");
    AddAttr<IntArray>("size_list", "The output's spatial sizes. Any scale is then ignored.")
        .FromTensorList("SizeTensor")
        .AsShape()
        .SetDefault({});
    AddAttr<IntArray>("out_size", "The output's spatial sizes, if size_list is empty.")
        .FromTensor("OutSize")
        .AsShape()
        .SetDefault({});
    AddAttr<std::vector<float>>("scale",
                                "If positive, and no size is given above, it multiplies the "
                                "spatial sizes. One for all axes, or one for each.")
        .FromTensor("Scale")
        .AsShape()
        .SetDefault({});
    AddAttr<int>("out_d", "The output's depth, if nothing above gives it.").SetDefault(0);
    AddAttr<int>("out_h", "Its height.").SetDefault(0);
    AddAttr<int>("out_w", "Its width.").SetDefault(0);
    AddAttr<phi::DataFormat>("data_layout",
                             "As in Paddle, only NCHW puts channels first, at any rank.")
        .InEnum({{"NCHW", phi::DataFormat::kChannelsFirst},
                 {"NHWC", phi::DataFormat::kChannelsLast},
                 {"NCDHW", phi::DataFormat::kChannelsLast},
                 {"NDHWC", phi::DataFormat::kChannelsLast},
                 {"AnyLayout", phi::DataFormat::kChannelsLast}})
        .SetDefault(phi::DataFormat::kChannelsFirst);
    AddAttr<Method>("interp_method", "How neighbours are blended. nearest takes rank 3 to 5.")
        .InEnum({{"nearest", Method::kNearest},
                 {"linear", Method::kLinear},
                 {"bilinear", Method::kBilinear},
                 {"trilinear", Method::kTrilinear},
                 {"bicubic", Method::kBicubic}})
        .SetDefault(Method::kBilinear);
    AddAttr<bool>("align_corners", "The first and last samples lie on X's first and last pixels.")
        .SetDefault(true);
    AddAttr<int>("align_mode",
                 "Otherwise, the linear methods take sample i at (i + 0.5) * step - 0.5 if this is "
                 "0, and at i * step if not. bicubic always does the first, nearest the second.")
        .SetDefault(1);
    AddAttr<bool>("step_from_scale",
                  "Where there is a scale, the step is 1 / scale and not the ratio of the sizes.")
        .SetDefault(v2);
    AddOutput("Out", "Like X, with the new spatial sizes.");
    AddComment("Resizes images. A size that does not change on any axis gives a copy.");
    SetKernel("interpolate");
    if (v2) {
      AddPirForm(type().substr(0, type().rfind('_')))
          .Operands({"X", "OutSize", "SizeTensor", "Scale"})
          .Rename("data_format", "data_layout");
    }
  }
};

}  // namespace

REGISTER_OPERATOR(nearest_interp, InterpolateOpMaker);
REGISTER_OPERATOR(nearest_interp_v2, InterpolateOpMaker);
REGISTER_OPERATOR(linear_interp, InterpolateOpMaker);
REGISTER_OPERATOR(linear_interp_v2, InterpolateOpMaker);
REGISTER_OPERATOR(bilinear_interp, InterpolateOpMaker);
REGISTER_OPERATOR(bilinear_interp_v2, InterpolateOpMaker);
REGISTER_OPERATOR(trilinear_interp, InterpolateOpMaker);
REGISTER_OPERATOR(trilinear_interp_v2, InterpolateOpMaker);
REGISTER_OPERATOR(bicubic_interp, InterpolateOpMaker);
REGISTER_OPERATOR(bicubic_interp_v2, InterpolateOpMaker);

REGISTER_OPERATOR(nearest_interp_grad, LinearGradOpMaker);
REGISTER_OPERATOR(nearest_interp_v2_grad, LinearGradOpMaker);
REGISTER_OPERATOR(linear_interp_grad, LinearGradOpMaker);
REGISTER_OPERATOR(linear_interp_v2_grad, LinearGradOpMaker);
REGISTER_OPERATOR(bilinear_interp_grad, LinearGradOpMaker);
REGISTER_OPERATOR(bilinear_interp_v2_grad, LinearGradOpMaker);
REGISTER_OPERATOR(trilinear_interp_grad, LinearGradOpMaker);
REGISTER_OPERATOR(trilinear_interp_v2_grad, LinearGradOpMaker);
REGISTER_OPERATOR(bicubic_interp_grad, LinearGradOpMaker);
REGISTER_OPERATOR(bicubic_interp_v2_grad, LinearGradOpMaker);

}  // namespace skiff::operators
