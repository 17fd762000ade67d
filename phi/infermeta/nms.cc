#include "skiff/phi/infermeta/sequence.h"

namespace skiff::phi {
namespace {

// For boxes that all classes share: [N, M, width], scored by [N, C, M].
void CheckSharedBoxes(const MetaTensor& boxes, const MetaTensor& scores, int64_t width) {
  CheckRank("Scores", scores, 3);
  CheckSequenceCount(scores.dims()[0]);
  CheckDims("BBoxes", boxes, {scores.dims()[0], scores.dims()[2], width});
}

void SetDetectionsMeta(const MetaTensor& boxes, const MetaTensor& scores, int64_t columns,
                       MetaTensor* out, MetaTensor* index, MetaTensor* counts) {
  CheckDataType("Scores", scores, boxes.dtype());
  SetMeta(out, boxes.dtype(), {kUnknownDim, columns});
  SetMeta(index, DataType::INT32, {kUnknownDim, 1});
  SetMeta(counts, DataType::INT32, {scores.rank() == 3 ? scores.dims()[0] : kUnknownDim});
}

void MulticlassNmsInferMeta(const MetaTensor& boxes, const MetaTensor& scores,
                            const MetaTensor* box_counts, float /*score_threshold*/,
                            int /*nms_top_k*/, int /*keep_top_k*/, int /*background*/,
                            bool /*normalized*/, float /*nms_threshold*/, float /*eta*/,
                            bool mark_empty, MetaTensor* out, MetaTensor* index,
                            MetaTensor* counts) {
  CheckRank("BBoxes", boxes, 3);
  const int64_t width = boxes.dims()[2];
  if (scores.rank() == 2) {
    CheckDims("BBoxes", boxes, {scores.dims()[0], scores.dims()[1], 4});
    if (box_counts != nullptr) CheckIsInteger("RoisNum", *box_counts);
  } else {
    CheckSharedBoxes(boxes, scores, width);
    PADDLE_ENFORCE(
        MayEqual(width, 4) || (width % 8 == 0 && width >= 8 && width <= 32),
        errors::InvalidArgument("a box must have 4, 8, 16, 24 or 32 coordinates, not %d", width));
  }
  SetDetectionsMeta(boxes, scores, mark_empty ? kUnknownDim : AddDims(width, 2), out, index,
                    counts);
}

void MatrixNmsInferMeta(const MetaTensor& boxes, const MetaTensor& scores,
                        float /*score_threshold*/, int /*nms_top_k*/, int /*keep_top_k*/,
                        int /*background*/, bool /*normalized*/, float /*post_threshold*/,
                        bool /*gaussian*/, float /*sigma*/, MetaTensor* out, MetaTensor* index,
                        MetaTensor* counts) {
  CheckSharedBoxes(boxes, scores, 4);
  SetDetectionsMeta(boxes, scores, 6, out, index, counts);
}

}  // namespace

PD_REGISTER_INFER_META_FN(multiclass_nms, MulticlassNmsInferMeta);
PD_REGISTER_INFER_META_FN(matrix_nms, MatrixNmsInferMeta);

}  // namespace skiff::phi
