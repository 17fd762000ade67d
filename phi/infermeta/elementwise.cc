#include "skiff/phi/infermeta/elementwise.h"

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

DDim ElementwiseDims(const DDim& x, const DDim& y, int axis) {
  if (axis == -1) return BroadcastDims(x, y);
  // Equal shapes ignore the axis, and these may yet turn out to be equal or not.
  if (axis != 0 && MayEqual(x, y) && !(x.IsKnown() && y.IsKnown())) {
    return DDim::Filled(x.size(), kUnknownDim);
  }
  const Alignment alignment = AlignOperands(x, y, axis);
  const int first = alignment.x + alignment.y;
  const DDim& longer = x.size() < y.size() ? y : x;
  const DDim& shorter = x.size() < y.size() ? x : y;
  const auto mismatch = [&] {
    return errors::InvalidArgument("the shapes %s and %s do not broadcast at axis %d", x, y, axis);
  };
  PADDLE_ENFORCE(first >= 0 && first <= longer.size(), mismatch());
  DDim padded = DDim::Filled(longer.size(), 1);
  for (int i = 0; i < shorter.size(); ++i) {
    const bool inside = first + i < longer.size();
    const int64_t other = inside ? longer[first + i] : 1;
    PADDLE_ENFORCE(shorter[i] == 1 || MayEqual(shorter[i], other) || (inside && other == 1),
                   mismatch());
    if (inside) padded[first + i] = shorter[i];
  }
  return BroadcastDims(longer, padded);
}

void ElementwiseInferMeta(const MetaTensor& x, const MetaTensor& y, int axis, MetaTensor* out) {
  CheckDataType("Y", y, x.dtype());
  SetMeta(out, x.dtype(), ElementwiseDims(x.dims(), y.dims(), axis));
  if (x.rank() > 0 && x.dims()[0] == out->dims()[0]) out->share_lod(x);
}

void PredicateInferMeta(const MetaTensor& x, const MetaTensor& y, int axis, MetaTensor* out) {
  ElementwiseInferMeta(x, y, axis, out);
  out->set_dtype(DataType::BOOL);
}

// For an operator with one more attribute, which changes only values.
template <auto kInferMeta>
void WithSwitch(const MetaTensor& x, const MetaTensor& y, int axis, bool /*unused*/,
                MetaTensor* out) {
  kInferMeta(x, y, axis, out);
}

void WhereInferMeta(const MetaTensor& condition, const MetaTensor& x, const MetaTensor& y,
                    MetaTensor* out) {
  CheckDataType("Condition", condition, DataType::BOOL);
  CheckDataType("Y", y, x.dtype());
  SetMeta(out, x.dtype(), BroadcastDims(condition.dims(), BroadcastDims(x.dims(), y.dims())));
  if (x.dims() == out->dims()) out->share_lod(x);
}

// Paddle skips empty terms, whatever their shape, and lets [] and [1] mix.
void SumInferMeta(MetaTensorList terms, MetaTensor* out) {
  PADDLE_ENFORCE(!terms.empty(), errors::InvalidArgument("X must hold at least one tensor"));
  const MetaTensor* first = terms[0];
  for (const MetaTensor* term : terms) {
    CheckDataType("X", *term, first->dtype());
    if (term->numel() == 0) continue;
    if (first->numel() == 0) first = term;
    const bool sizes_known = first->dims().IsKnown() && term->dims().IsKnown();
    if (sizes_known && (first->numel() != 1 || term->numel() != 1)) {
      CheckDims("X", *term, first->dims());
    }
  }
  out->share_meta(*first);
}

}  // namespace

PD_REGISTER_INFER_META_FN(elementwise_add, ElementwiseInferMeta);
PD_REGISTER_INFER_META_FN(elementwise_sub, ElementwiseInferMeta);
PD_REGISTER_INFER_META_FN(elementwise_mul, ElementwiseInferMeta);
PD_REGISTER_INFER_META_FN(elementwise_div, ElementwiseInferMeta);
PD_REGISTER_INFER_META_FN(elementwise_max, WithSwitch<ElementwiseInferMeta>);
PD_REGISTER_INFER_META_FN(elementwise_min, WithSwitch<ElementwiseInferMeta>);
PD_REGISTER_INFER_META_FN(elementwise_pow, ElementwiseInferMeta);
PD_REGISTER_INFER_META_FN(elementwise_mod, ElementwiseInferMeta);
PD_REGISTER_INFER_META_FN(elementwise_floordiv, ElementwiseInferMeta);
PD_REGISTER_INFER_META_FN(bitwise_and, ElementwiseInferMeta);
PD_REGISTER_INFER_META_FN(bitwise_or, ElementwiseInferMeta);
PD_REGISTER_INFER_META_FN(bitwise_xor, ElementwiseInferMeta);
PD_REGISTER_INFER_META_FN(equal, WithSwitch<PredicateInferMeta>);
PD_REGISTER_INFER_META_FN(not_equal, WithSwitch<PredicateInferMeta>);
PD_REGISTER_INFER_META_FN(less_than, PredicateInferMeta);
PD_REGISTER_INFER_META_FN(less_equal, PredicateInferMeta);
PD_REGISTER_INFER_META_FN(greater_than, PredicateInferMeta);
PD_REGISTER_INFER_META_FN(greater_equal, PredicateInferMeta);
PD_REGISTER_INFER_META_FN(logical_and, PredicateInferMeta);
PD_REGISTER_INFER_META_FN(logical_or, PredicateInferMeta);
PD_REGISTER_INFER_META_FN(logical_xor, PredicateInferMeta);
PD_REGISTER_INFER_META_FN(where, WhereInferMeta);
PD_REGISTER_INFER_META_FN(sum, SumInferMeta);

}  // namespace skiff::phi
