// Gathering and scattering.
#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/scatter.h"

namespace skiff::phi {
namespace {

// [n] for a list of n indices, and [] for a single one.
DDim IndexListDims(const char* name, const MetaTensor& index) {
  CheckIsInteger(name, index);
  PADDLE_ENFORCE(index.rank() <= 1 || (index.rank() == 2 && MayEqual(index.dims()[1], 1)),
                 errors::InvalidArgument("%s must have a shape [], [n] or [n, 1], not %s", name,
                                         index.dims()));
  return index.rank() == 0 ? DDim() : DDim{index.dims()[0]};
}

void GatherInferMeta(const MetaTensor& x, const MetaTensor& index, int axis, MetaTensor* out) {
  CheckMinRank("X", x, 1);
  axis = NormalizeAxis(axis, x.rank());
  DDim dims = x.dims().Slice(0, axis);
  dims.Append(IndexListDims("Index", index));
  dims.Append(x.dims().Slice(axis + 1, x.rank()));
  SetMeta(out, x.dtype(), dims);
  if (axis > 0) out->share_lod(x);
}

// Where the number of coordinates is unknown, the guess is that they reach single elements.
DDim GatherNdDims(const MetaTensor& x, const MetaTensor& index) {
  CheckIsInteger("Index", index);
  CheckMinRank("Index", index, 1);
  const int64_t depth = index.dims().back() == kUnknownDim ? x.rank() : index.dims().back();
  PADDLE_ENFORCE_LE(
      depth, x.rank(),
      errors::InvalidArgument("Index has %d coordinates, but X has shape %s", depth, x.dims()));
  DDim dims = index.dims().Slice(0, index.rank() - 1);
  if (index.dims().back() != kUnknownDim) {
    dims.Append(x.dims().Slice(static_cast<int>(depth), x.rank()));
  }
  return dims;
}

void GatherNdInferMeta(const MetaTensor& x, const MetaTensor& index, MetaTensor* out) {
  SetMeta(out, x.dtype(), GatherNdDims(x, index));
  if (index.dims().back() == kUnknownDim) out->set_rank_known(false);
}

void TakeAlongAxisInferMeta(const MetaTensor& x, const MetaTensor& index, int axis,
                            MetaTensor* out) {
  CheckIsInteger("Index", index);
  CheckRank("Index", index, x.rank());
  axis = NormalizeAxis(axis, x.rank());
  for (int other = 0; other < x.rank(); ++other) {
    const int64_t size = x.dims()[other];
    PADDLE_ENFORCE(other == axis || size == kUnknownDim || index.dims()[other] <= size,
                   errors::InvalidArgument("Index %s is larger than the shape %s along axis %d",
                                           index.dims(), x.dims(), other));
  }
  SetMeta(out, x.dtype(), index.dims());
}

void IndexSampleInferMeta(const MetaTensor& x, const MetaTensor& index, MetaTensor* out) {
  CheckRank("X", x, 2);
  CheckDims("Index", index, {x.dims()[0], kUnknownDim});
  TakeAlongAxisInferMeta(x, index, 1, out);
  out->share_lod(index);
}

void MaskedSelectInferMeta(const MetaTensor& x, const MetaTensor& mask, MetaTensor* out) {
  CheckDataType("Mask", mask, DataType::BOOL);
  BroadcastDims(x.dims(), mask.dims()).Product();  // Refuses what does not fit, or overflows.
  SetMeta(out, x.dtype(), {kUnknownDim});
}

void NonzeroInferMeta(const MetaTensor& condition, MetaTensor* out) {
  SetMeta(out, DataType::INT64, {kUnknownDim, condition.rank()});
}

void ScatterInferMeta(const MetaTensor& x, const MetaTensor& ids, const MetaTensor& updates,
                      bool /*overwrite*/, MetaTensor* out) {
  CheckMinRank("X", x, 1);
  CheckDataType("Updates", updates, x.dtype());
  DDim wanted = x.dims();
  if (const DDim list = IndexListDims("Ids", ids); list.empty()) {
    CheckNumel("Updates", updates, wanted.Product(1, x.rank()));
  } else {
    wanted[0] = kUnknownDim;
    CheckDims("Updates", updates, wanted);
    PADDLE_ENFORCE(
        updates.dims()[0] == kUnknownDim || updates.dims()[0] >= list[0],
        errors::InvalidArgument("Updates has %d rows for %d indices", updates.dims()[0], list[0]));
  }
  out->share_meta(x);
}

void ScatterNdAddInferMeta(const MetaTensor& x, const MetaTensor& index, const MetaTensor& updates,
                           MetaTensor* out) {
  const DDim wanted = GatherNdDims(x, index);
  if (index.dims().back() != kUnknownDim) CheckDims("Updates", updates, wanted);
  CheckDataType("Updates", updates, x.dtype());
  out->share_meta(x);
}

void PutAlongAxisInferMeta(const MetaTensor& x, const MetaTensor& index, const MetaTensor& value,
                           int axis, ScatterReduce /*reduce*/, bool /*include_self*/,
                           MetaTensor* out) {
  CheckMinRank("Input", x, 1);
  TakeAlongAxisInferMeta(x, index, axis, out);
  CheckDataType("Value", value, x.dtype());
  CheckRank("Value", value, x.rank());
  for (int each = 0; each < x.rank(); ++each) {
    PADDLE_ENFORCE(
        value.dims()[each] == kUnknownDim || index.dims()[each] <= value.dims()[each],
        errors::InvalidArgument("Value %s is smaller than Index %s", value.dims(), index.dims()));
  }
  out->share_meta(x);
}

// The shape of x[indices] depends on what masks hold, so the kernel checks the value against it.
void IndexPutInferMeta(const MetaTensor& x, MetaTensorList indices, const MetaTensor& value,
                       bool /*accumulate*/, MetaTensor* out) {
  CheckDataType("value", value, x.dtype());
  int axis = 0;
  for (const MetaTensor* index : indices) {
    const bool is_mask = index->dtype() == DataType::BOOL;
    const int end = axis + (is_mask ? index->rank() : 1);
    PADDLE_ENFORCE_LE(
        end, x.rank(),
        errors::InvalidArgument("there are too many indices for the shape %s", x.dims()));
    if (is_mask) {
      CheckDims("a mask", *index, x.dims().Slice(axis, end));
    } else {
      CheckIsInteger("an index", *index);
    }
    axis = end;
  }
  out->share_meta(x);
}

}  // namespace

PD_REGISTER_INFER_META_FN(gather, GatherInferMeta);
PD_REGISTER_INFER_META_FN(gather_nd, GatherNdInferMeta);
PD_REGISTER_INFER_META_FN(take_along_axis, TakeAlongAxisInferMeta);
PD_REGISTER_INFER_META_FN(index_sample, IndexSampleInferMeta);
PD_REGISTER_INFER_META_FN(masked_select, MaskedSelectInferMeta);
PD_REGISTER_INFER_META_FN(nonzero, NonzeroInferMeta);
PD_REGISTER_INFER_META_FN(scatter, ScatterInferMeta);
PD_REGISTER_INFER_META_FN(scatter_nd_add, ScatterNdAddInferMeta);
PD_REGISTER_INFER_META_FN(put_along_axis, PutAlongAxisInferMeta);
PD_REGISTER_INFER_META_FN(index_put, IndexPutInferMeta);

}  // namespace skiff::phi
