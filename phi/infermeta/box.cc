#include "skiff/phi/infermeta/box.h"

#include <algorithm>
#include <cmath>

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {

std::vector<float> PriorAspectRatios(const std::vector<float>& given, bool flip) {
  std::vector<float> ratios = {1};
  for (float ratio : given) {
    const auto is_same = [ratio](float other) { return std::abs(ratio - other) < 1e-6F; };
    if (std::any_of(ratios.begin(), ratios.end(), is_same)) continue;
    ratios.push_back(ratio);
    if (flip) ratios.push_back(1 / ratio);
  }
  return ratios;
}

namespace {

void PriorBoxInferMeta(const MetaTensor& input, const MetaTensor& image,
                       const std::vector<float>& min_sizes, const std::vector<float>& max_sizes,
                       const std::vector<float>& aspect_ratios,
                       const std::vector<float>& /*variances*/, bool flip, bool /*clip*/,
                       float /*step_w*/, float /*step_h*/, float /*offset*/, bool /*max_second*/,
                       MetaTensor* boxes, MetaTensor* variances) {
  CheckRank("Input", input, 4);
  CheckRank("Image", image, 4);
  // Each ratio is compared with every other, and then paired with every size.
  constexpr size_t kLongestList = 1024;
  PADDLE_ENFORCE(min_sizes.size() <= kLongestList && aspect_ratios.size() <= kLongestList,
                 errors::InvalidArgument(
                     "min_sizes and aspect_ratios hold at most %d numbers each, not %d and %d",
                     kLongestList, min_sizes.size(), aspect_ratios.size()));
  PADDLE_ENFORCE(max_sizes.empty() || max_sizes.size() == min_sizes.size(),
                 errors::InvalidArgument("max_sizes %s must be empty or as long as min_sizes %s",
                                         max_sizes, min_sizes));
  const int64_t priors = std::ssize(PriorAspectRatios(aspect_ratios, flip)) * std::ssize(min_sizes);
  const DDim dims = {input.dims()[2], input.dims()[3], priors + std::ssize(max_sizes), 4};
  SetMeta(boxes, input.dtype(), dims);
  SetMeta(variances, input.dtype(), dims);
}

void BoxCoderInferMeta(const MetaTensor& priors, const MetaTensor* prior_variances,
                       const MetaTensor& targets, BoxCoding coding, bool /*normalized*/, int axis,
                       const std::vector<float>& variance, MetaTensor* out) {
  CheckDims("PriorBox", priors, {kUnknownDim, 4});
  CheckDataType("TargetBox", targets, priors.dtype());
  if (prior_variances != nullptr) {
    CheckDims("PriorBoxVar", *prior_variances, priors.dims());
    CheckDataType("PriorBoxVar", *prior_variances, priors.dtype());
    PADDLE_ENFORCE(variance.empty(),
                   errors::InvalidArgument("PriorBoxVar and variance cannot both be given"));
  }
  const int64_t count = priors.dims()[0];
  if (coding == BoxCoding::kEncode) {
    CheckDims("TargetBox", targets, {kUnknownDim, 4});
    SetMeta(out, priors.dtype(), {targets.dims()[0], count, 4});
  } else {
    CheckDims("TargetBox", targets,
              axis == 0 ? DDim{kUnknownDim, count, 4} : DDim{count, kUnknownDim, 4});
    SetMeta(out, priors.dtype(), {targets.dims()[0], targets.dims()[1], 4});
  }
  out->share_lod(coding == BoxCoding::kDecode && axis == 1 ? priors : targets);
}

void YoloBoxInferMeta(const MetaTensor& x, const MetaTensor& image_sizes,
                      const std::vector<int>& anchors, int classes, float /*threshold*/,
                      int /*downsample_ratio*/, bool /*clip*/, float /*scale_x_y*/, bool iou_aware,
                      float /*iou_factor*/, MetaTensor* boxes, MetaTensor* scores) {
  PADDLE_ENFORCE(!anchors.empty() && anchors.size() % 2 == 0,
                 errors::InvalidArgument("anchors must be pairs of sizes, not %s", anchors));
  const int64_t anchor_count = std::ssize(anchors) / 2;
  const int64_t channels = MultiplyDims(anchor_count, int64_t{classes} + (iou_aware ? 6 : 5));
  CheckDims("X", x, {kUnknownDim, channels, kUnknownDim, kUnknownDim});
  const int64_t images = x.dims()[0];
  CheckDims("ImgSize", image_sizes, {images, 2});
  CheckIsInteger("ImgSize", image_sizes);
  const int64_t count = MultiplyDims(anchor_count, x.dims().Product(2, 4));
  SetMeta(boxes, x.dtype(), {images, count, 4});
  SetMeta(scores, x.dtype(), {images, count, classes});
}

}  // namespace

PD_REGISTER_INFER_META_FN(prior_box, PriorBoxInferMeta);
PD_REGISTER_INFER_META_FN(box_coder, BoxCoderInferMeta);
PD_REGISTER_INFER_META_FN(yolo_box, YoloBoxInferMeta);

}  // namespace skiff::phi
