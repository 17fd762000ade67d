#include "skiff/phi/infermeta/reduce.h"

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {

AxisSet ReducedAxes(int rank, std::span<const int64_t> axes, bool reduce_all) {
  AxisSet reduced;
  if (reduce_all || axes.empty()) return reduced.set();
  for (int64_t given : axes) {
    const int axis = NormalizeAxis(given, rank);
    PADDLE_ENFORCE(!reduced[axis], errors::InvalidArgument("axis %d is given twice", axis));
    reduced[axis] = true;
  }
  return reduced;
}

namespace {

void SetReduced(const MetaTensor& x, AxisSet axes, bool keep_dim, DataType dtype, MetaTensor* out) {
  DDim dims;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (keep_dim || !axes[axis]) dims.push_back(axes[axis] ? 1 : x.dims()[axis]);
  }
  SetMeta(out, dtype, dims);
  if (!axes[0]) out->share_lod(x);
}

// An extreme of nothing is undefined, where a sum is 0.
void CheckHasElements(const MetaTensor& x, AxisSet axes) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    PADDLE_ENFORCE(
        !axes[axis] || x.dims()[axis] != 0,
        errors::InvalidArgument("X has shape %s, and so no elements to compare along axis %d",
                                x.dims(), axis));
  }
}

void ReduceInferMeta(const MetaTensor& x, const IntArray& dim, bool keep_dim, bool reduce_all,
                     MetaTensor* out) {
  SetReduced(x, ReducedAxes(x.rank(), dim, reduce_all), keep_dim, x.dtype(), out);
}

void ReduceSumInferMeta(const MetaTensor& x, const IntArray& dim, bool keep_dim, bool reduce_all,
                        DataType dtype, MetaTensor* out) {
  ReduceInferMeta(x, dim, keep_dim, reduce_all, out);
  out->set_dtype(SumDataType(x.dtype(), dtype));
}

void ReduceExtremeInferMeta(const MetaTensor& x, const IntArray& dim, bool keep_dim,
                            bool reduce_all, MetaTensor* out) {
  CheckHasElements(x, ReducedAxes(x.rank(), dim, reduce_all));
  ReduceInferMeta(x, dim, keep_dim, reduce_all, out);
}

void ReduceLogicInferMeta(const MetaTensor& x, const IntArray& dim, bool keep_dim, bool reduce_all,
                          MetaTensor* out) {
  ReduceInferMeta(x, dim, keep_dim, reduce_all, out);
  out->set_dtype(DataType::BOOL);
}

void MeanInferMeta(const MetaTensor& x, MetaTensor* out) { SetMeta(out, x.dtype(), {}); }

void PNormInferMeta(const MetaTensor& x, float /*order*/, int axis, bool keep_dim, bool as_vector,
                    MetaTensor* out) {
  SetReduced(x, ReducedAxis(x.rank(), axis, as_vector), keep_dim, x.dtype(), out);
}

void NormInferMeta(const MetaTensor& x, int axis, float /*epsilon*/, MetaTensor* out,
                   MetaTensor* norm) {
  const AxisSet axes = ReducedAxis(x.rank(), axis, false);
  out->share_meta(x);
  if (norm != nullptr) SetReduced(x, axes, true, x.dtype(), norm);
}

void CumsumInferMeta(const MetaTensor& x, int axis, bool flatten, bool /*exclusive*/,
                     bool /*reverse*/, MetaTensor* out) {
  if (flatten) return SetMeta(out, x.dtype(), {x.numel()});
  NormalizeAxis(axis, x.rank());
  out->share_meta(x);
}

void ArgExtremeInferMeta(const MetaTensor& x, int64_t axis, bool keep_dim, bool flatten,
                         DataType dtype, MetaTensor* out) {
  if (dtype == DataType::UNDEFINED) dtype = DataType::INT64;
  PADDLE_ENFORCE(dtype == DataType::INT32 || dtype == DataType::INT64,
                 errors::InvalidArgument("dtype must be int32 or int64, not %s", dtype));
  const AxisSet axes = ReducedAxis(x.rank(), axis, flatten);
  CheckHasElements(x, axes);
  const int64_t length =
      flatten || x.rank() == 0 ? x.numel() : x.dims()[NormalizeAxis(axis, x.rank())];
  PADDLE_ENFORCE(dtype == DataType::INT64 || length <= std::numeric_limits<int>::max(),
                 errors::InvalidArgument("int32 cannot index %d elements", length));
  SetReduced(x, axes, keep_dim, dtype, out);
}

}  // namespace

PD_REGISTER_INFER_META_FN(reduce_sum, ReduceSumInferMeta);
PD_REGISTER_INFER_META_FN(reduce_mean, ReduceInferMeta);
PD_REGISTER_INFER_META_FN(reduce_prod, ReduceInferMeta);
PD_REGISTER_INFER_META_FN(frobenius_norm, ReduceInferMeta);
PD_REGISTER_INFER_META_FN(reduce_max, ReduceExtremeInferMeta);
PD_REGISTER_INFER_META_FN(reduce_min, ReduceExtremeInferMeta);
PD_REGISTER_INFER_META_FN(reduce_any, ReduceLogicInferMeta);
PD_REGISTER_INFER_META_FN(reduce_all, ReduceLogicInferMeta);
PD_REGISTER_INFER_META_FN(mean, MeanInferMeta);
PD_REGISTER_INFER_META_FN(p_norm, PNormInferMeta);
PD_REGISTER_INFER_META_FN(norm, NormInferMeta);
PD_REGISTER_INFER_META_FN(cumsum, CumsumInferMeta);
PD_REGISTER_INFER_META_FN(arg_max, ArgExtremeInferMeta);
PD_REGISTER_INFER_META_FN(arg_min, ArgExtremeInferMeta);

}  // namespace skiff::phi
