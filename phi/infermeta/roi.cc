#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

void GenerateProposalsInferMeta(const MetaTensor& scores, const MetaTensor& deltas,
                                const MetaTensor& image_sizes, const MetaTensor& anchors,
                                const MetaTensor& variances, int /*pre_nms_top_n*/,
                                int /*post_nms_top_n*/, float /*nms_threshold*/, float /*min_size*/,
                                float /*eta*/, bool /*pixel_offset*/, MetaTensor* regions,
                                MetaTensor* region_scores, MetaTensor* counts) {
  CheckRank("Scores", scores, 4);
  const DDim& dims = scores.dims();
  CheckDims("BboxDeltas", deltas, {dims[0], MultiplyDims(dims[1], 4), dims[2], dims[3]});
  // Older models add a third column, the scale, which goes unread.
  CheckDims("ImShape", image_sizes, {dims[0], kUnknownDim});
  if (image_sizes.dims()[1] != 3) CheckDims("ImShape", image_sizes, {dims[0], 2});
  const int64_t coordinates = MultiplyDims(dims.Product(1, 4), 4);
  CheckNumel("Anchors", anchors, coordinates);
  CheckNumel("Variances", variances, coordinates);
  CheckDataType("BboxDeltas", deltas, scores.dtype());
  CheckDataType("ImShape", image_sizes, scores.dtype());
  CheckDataType("Anchors", anchors, scores.dtype());
  CheckDataType("Variances", variances, scores.dtype());
  SetMeta(regions, scores.dtype(), {kUnknownDim, 4});
  SetMeta(region_scores, scores.dtype(), {kUnknownDim, 1});
  SetMeta(counts, DataType::INT32, {dims[0]});
}

void DistributeFpnProposalsInferMeta(const MetaTensor& regions, const MetaTensor* counts,
                                     int min_level, int max_level, int /*refer_level*/,
                                     int /*refer_scale*/, bool /*pixel_offset*/,
                                     MutableMetaTensorList level_regions,
                                     MutableMetaTensorList level_counts, MetaTensor* restore) {
  CheckDims("FpnRois", regions, {kUnknownDim, 4});
  if (counts != nullptr) CheckIsInteger("RoisNum", *counts);
  const int64_t levels = int64_t{max_level} - min_level + 1;
  PADDLE_ENFORCE(
      levels > 0 && level_regions.size() == levels &&
          (level_counts.empty() || level_counts.size() == levels),
      errors::InvalidArgument(
          "levels %d to %d need one output each, but MultiFpnRois has %d and MultiLevelRoIsNum %d",
          min_level, max_level, level_regions.size(), level_counts.size()));
  for (MetaTensor* out : level_regions) SetMeta(out, regions.dtype(), {kUnknownDim, 4});
  for (MetaTensor* out : level_counts) SetMeta(out, DataType::INT32, {kUnknownDim});
  SetMeta(restore, DataType::INT32, {kUnknownDim, 1});
}

void RoiAlignInferMeta(const MetaTensor& x, const MetaTensor& regions, const MetaTensor* counts,
                       int rows, int columns, float /*scale*/, int /*sampling_ratio*/,
                       bool /*aligned*/, MetaTensor* out) {
  CheckRank("X", x, 4);
  CheckDims("ROIs", regions, {kUnknownDim, 4});
  CheckDataType("ROIs", regions, x.dtype());
  if (counts != nullptr) CheckIsInteger("RoisNum", *counts);
  PADDLE_ENFORCE(x.dims()[2] != 0 && x.dims()[3] != 0,
                 errors::InvalidArgument("X of shape %s has no pixels to sample", x.dims()));
  SetMeta(out, x.dtype(), {regions.dims()[0], x.dims()[1], rows, columns});
}

}  // namespace

PD_REGISTER_INFER_META_FN(generate_proposals, GenerateProposalsInferMeta);
PD_REGISTER_INFER_META_FN(distribute_fpn_proposals, DistributeFpnProposalsInferMeta);
PD_REGISTER_INFER_META_FN(roi_align, RoiAlignInferMeta);

}  // namespace skiff::phi
