#include "skiff/phi/infermeta/attention.h"

#include <algorithm>

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {

HeadView::HeadView(const char* name, const MetaTensor& x, const std::vector<int>& first_axes,
                   int part)
    : axes{first_axes[0], first_axes[1], first_axes[2], x.rank() - 1} {
  int unnamed = 0;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) != 0) continue;
    part_axis = axis;
    ++unnamed;
  }
  PADDLE_ENFORCE(
      unnamed <= 1 && x.rank() - unnamed == 4,
      errors::InvalidArgument("%s %s has no heads along the axes %s", name, x.dims(), axes));
  const int64_t parts = part_axis < 0 ? 1 : x.dims()[part_axis];
  PADDLE_ENFORCE(parts == kUnknownDim || part < parts,
                 errors::OutOfRange("%s %s has no part %d", name, x.dims(), part));
}

DDim HeadView::Pick(const DDim& per_axis) const {
  return {per_axis[axes[0]], per_axis[axes[1]], per_axis[axes[2]], per_axis[axes[3]]};
}

namespace {

using Ints = const std::vector<int>&;

void HeadAttentionInferMeta(const MetaTensor& q, const MetaTensor& k, const MetaTensor& v,
                            const MetaTensor* mask, Ints q_axes, Ints k_axes, Ints v_axes,
                            Ints parts, float /*scale*/, float /*output_scale*/, MetaTensor* out) {
  CheckDataType("K", k, q.dtype());
  CheckDataType("V", v, q.dtype());
  const DDim queries = HeadView("Q", q, q_axes, parts[0]).Pick(q.dims());
  const DDim keys = HeadView("K", k, k_axes, parts[1]).Pick(k.dims());
  const DDim values = HeadView("V", v, v_axes, parts[2]).Pick(v.dims());
  PADDLE_ENFORCE(MayEqual(queries[3], keys[3]),
                 errors::InvalidArgument("cannot multiply queries of %d features by keys of %d",
                                         queries[3], keys[3]));
  DDim scores = BroadcastDims(queries.Slice(0, 2), keys.Slice(0, 2));
  scores.Append({queries[2], keys[2]});
  if (mask != nullptr) {
    CheckDataType("Mask", *mask, q.dtype());
    PADDLE_ENFORCE_LE(mask->rank(), 4,
                      errors::InvalidArgument("Mask %s has more than 4 dimensions", mask->dims()));
    scores = BroadcastDims(scores, mask->dims());
  }
  PADDLE_ENFORCE(MayEqual(scores[3], values[2]),
                 errors::InvalidArgument("cannot weight %d values by the scores of %d keys",
                                         values[2], scores[3]));
  const DDim heads = BroadcastDims(scores.Slice(0, 2), values.Slice(0, 2));
  SetMeta(out, q.dtype(), {heads[0], scores[2], heads[1], values[3]});
}

}  // namespace

PD_REGISTER_INFER_META_FN(fused_head_attention, HeadAttentionInferMeta);

}  // namespace skiff::phi
