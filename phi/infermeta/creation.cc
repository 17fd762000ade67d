#include <cmath>
#include <limits>

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

// For an output that attributes alone describe.
void SetStatedMeta(DataType dtype, const DDim& dims, MetaConfig config, MetaTensor* out) {
  PADDLE_ENFORCE_NE(dtype, DataType::UNDEFINED, errors::InvalidArgument("the dtype is undefined"));
  PADDLE_ENFORCE(dims.IsKnown() || !config.is_runtime,
                 errors::InvalidArgument("the shape %s has a negative size", dims));
  SetMeta(out, dtype, dims);
}

void ShapeInferMeta(const MetaTensor& x, DataType dtype, MetaTensor* out) {
  PADDLE_ENFORCE(dtype == DataType::INT32 || dtype == DataType::INT64,
                 errors::InvalidArgument("a shape is int32 or int64, not %s", dtype));
  for (int64_t size : x.dims()) {
    PADDLE_ENFORCE(dtype == DataType::INT64 || size <= std::numeric_limits<int32_t>::max(),
                   errors::OutOfRange("the shape %s does not fit in int32", x.dims()));
  }
  SetMeta(out, dtype, {x.rank_known() ? x.rank() : kUnknownDim});
}

void NumelInferMeta(const MetaTensor& /*x*/, MetaTensor* out) { SetMeta(out, DataType::INT64, {}); }

void FullInferMeta(const MetaTensor* value_tensor, const IntArray& shape, const Scalar& /*value*/,
                   DataType dtype, MetaTensor* out, MetaConfig config) {
  if (value_tensor != nullptr) CheckNumel("ValueTensor", *value_tensor, 1);
  SetStatedMeta(dtype, DDim(shape), config, out);
}

void FullBatchSizeLikeInferMeta(const MetaTensor& x, const IntArray& shape, int input_axis,
                                int output_axis, const Scalar& /*value*/, DataType dtype,
                                MetaTensor* out, MetaConfig config) {
  CheckMinRank("Input", x, 1);
  PADDLE_ENFORCE(!shape.empty(), errors::InvalidArgument("the shape has no dimension to replace"));
  input_axis = NormalizeAxis(input_axis, x.rank());
  int64_t size = x.dims()[input_axis];
  if (input_axis == 0 && !config.is_runtime) size = kUnknownDim;  // A LoD may yet come.
  if (input_axis == 0 && !x.lod().empty()) size = std::ssize(x.lod().back()) - 1;
  DDim dims(shape);
  dims[NormalizeAxis(output_axis, dims.size())] = size;
  SetStatedMeta(dtype, dims, config, out);
}

void FullLikeInferMeta(const MetaTensor& x, const Scalar& /*value*/, DataType dtype,
                       MetaTensor* out) {
  out->share_meta(x);
  if (dtype != DataType::UNDEFINED) out->set_dtype(dtype);
}

void AssignValueInferMeta(const IntArray& shape, const std::vector<Scalar>& values, DataType dtype,
                          MetaTensor* out) {
  SetStatedMeta(dtype, DDim(shape), {}, out);
  PADDLE_ENFORCE_EQ(
      out->numel(), std::ssize(values),
      errors::InvalidArgument("%d values do not fill the shape %s", values.size(), shape));
}

// Counts in the arithmetic of T, as Paddle does, since rounding decides the last element.
template <typename T>
int64_t RangeSize(const Scalar& start, const Scalar& end, const Scalar& step) {
  const T first = start.to<T>();
  const T limit = end.to<T>();
  const T stride = step.to<T>();
  PADDLE_ENFORCE_NE(stride, 0, errors::InvalidArgument("the step of a range must not be 0"));
  double size = 0;
  if constexpr (std::is_floating_point_v<T>) {
    size = std::ceil((limit - first) / stride);
  } else {
    T distance = 0;
    const bool overflows = __builtin_sub_overflow(limit, first, &distance);
    size = overflows ? INFINITY
                     : static_cast<double>(std::ceil(static_cast<long double>(distance) / stride));
  }
  PADDLE_ENFORCE(size < 0x1p53, errors::InvalidArgument("the range from %s to %s by %s is too long",
                                                        start, end, step));
  return size > 0 ? static_cast<int64_t>(size) : 0;
}

void ArangeInferMeta(const Scalar& start, const Scalar& end, const Scalar& step, DataType dtype,
                     MetaTensor* out) {
  if (dtype == DataType::UNDEFINED) dtype = start.dtype();
  const auto size = !IsFloating(dtype)           ? RangeSize<int64_t>
                    : dtype == DataType::FLOAT64 ? RangeSize<double>
                                                 : RangeSize<float>;
  SetMeta(out, dtype, {size(start, end, step)});
}

void LinspaceInferMeta(const MetaTensor& start, const MetaTensor& stop, int64_t num, DataType dtype,
                       MetaTensor* out, MetaConfig config) {
  CheckNumel("Start", start, 1);
  CheckNumel("Stop", stop, 1);
  SetStatedMeta(dtype, {num}, config, out);
}

void EyeInferMeta(int64_t rows, int64_t columns, DataType dtype, MetaTensor* out,
                  MetaConfig config) {
  SetStatedMeta(dtype, {rows, columns == -1 ? rows : columns}, config, out);
}

// The first version replaces a last dimension of 1, where the second adds one.
template <bool kReplacesLastAxis>
void OneHotInferMeta(const MetaTensor& x, int64_t depth, DataType dtype, bool /*allow*/,
                     MetaTensor* out, MetaConfig config) {
  CheckIsInteger("X", x);
  PADDLE_ENFORCE(depth > 0 || !config.is_runtime,
                 errors::InvalidArgument("depth must be positive, not %d", depth));
  DDim dims = x.dims();
  if (kReplacesLastAxis) {
    PADDLE_ENFORCE(x.rank() >= 2 && MayEqual(dims.back(), 1),
                   errors::InvalidArgument("X must have a shape [..., 1], not %s", dims));
    dims.Erase(dims.size() - 1);
  }
  dims.push_back(depth);
  SetStatedMeta(dtype, dims, config, out);
  out->share_lod(x);
}

}  // namespace

PD_REGISTER_INFER_META_FN(shape, ShapeInferMeta);
PD_REGISTER_INFER_META_FN(numel, NumelInferMeta);
PD_REGISTER_INFER_META_FN(full, FullInferMeta);
PD_REGISTER_INFER_META_FN(full_batch_size_like, FullBatchSizeLikeInferMeta);
PD_REGISTER_INFER_META_FN(full_like, FullLikeInferMeta);
PD_REGISTER_INFER_META_FN(assign_value, AssignValueInferMeta);
PD_REGISTER_INFER_META_FN(arange, ArangeInferMeta);
PD_REGISTER_INFER_META_FN(linspace, LinspaceInferMeta);
PD_REGISTER_INFER_META_FN(eye, EyeInferMeta);
PD_REGISTER_INFER_META_FN(one_hot, OneHotInferMeta<true>);
PD_REGISTER_INFER_META_FN(one_hot_v2, OneHotInferMeta<false>);

}  // namespace skiff::phi
