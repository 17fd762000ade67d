#include "skiff/phi/infermeta/slice.h"

#include <algorithm>

#include "skiff/phi/core/strides.h"
#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/tensor_array.h"

namespace skiff::phi {
namespace {

struct Range {
  int64_t start;
  int64_t step;
  int64_t count;
};

Range ClampRange(int64_t start, int64_t end, int64_t step, int64_t size, const BasicIndex& index) {
  if (size == 0) return {0, 1, 0};
  // No longer step selects anything else, and this one cannot overflow.
  step = std::clamp(step, -size, size);
  const auto clamp = [size](int64_t bound, int64_t lowest, int64_t highest) {
    return std::clamp(bound < 0 ? bound + size : bound, lowest, highest);
  };
  if (step > 0) {
    start = clamp(start, 0, size);
    return {start, step, CeilDiv(clamp(end, start, size) - start, step)};
  }
  start = clamp(start, index.python_bounds ? -1 : 0, size - 1);
  if (index.python_bounds || end != -1) {
    end = clamp(end, index.python_bounds || index.is_assignment ? -1 : 0, start);
  }
  return {start, step, CeilDiv(start - end, -step)};
}

void CheckOneForEachAxis(const char* name, std::span<const int64_t> list,
                         std::span<const int64_t> axes) {
  PADDLE_ENFORCE_EQ(
      list.size(), axes.size(),
      errors::InvalidArgument("there are %d %s for %d axes", list.size(), name, axes.size()));
}

int AxisOf(const MetaTensor& x, int64_t axis) {
  CheckMinRank("Input", x, 1);
  return NormalizeAxis(axis, x.rank());
}

void SetWindowMeta(const MetaTensor& x, const BasicIndex& index, MetaConfig config,
                   MetaTensor* out) {
  SetMeta(out, x.dtype(), SelectWindow(x, index, config).dims);
  const auto is_first = [&](int64_t axis) { return AxisOf(x, axis) == 0; };
  if (std::none_of(index.axes.begin(), index.axes.end(), is_first) &&
      std::none_of(index.decreased_axes.begin(), index.decreased_axes.end(), is_first)) {
    out->share_lod(x);
  }
}

void SliceInferMeta(const MetaTensor& x, const IntArray& axes, const IntArray& starts,
                    const IntArray& ends, const IntArray& decrease_axis, MetaTensor* out,
                    MetaConfig config) {
  if (x.type() == TensorType::kTensorArray) {
    PADDLE_ENFORCE(axes == IntArray{0} && starts.size() == 1 && ends.size() == 1,
                   errors::InvalidArgument("an array is sliced along axis 0 alone"));
    return SetLikeAnElement(x, out);
  }
  SetWindowMeta(x, {axes, starts, ends, {}, decrease_axis}, config, out);
}

void StridedSliceInferMeta(const MetaTensor& x, const IntArray& axes, const IntArray& starts,
                           const IntArray& ends, const IntArray& strides,
                           const IntArray& decrease_axis, bool python_bounds, MetaTensor* out,
                           MetaConfig config) {
  CheckOneForEachAxis("strides", strides, axes);
  SetWindowMeta(x, {axes, starts, ends, strides, decrease_axis, {}, python_bounds}, config, out);
}

void SetValueInferMeta(const MetaTensor& x, const MetaTensor* value, const IntArray& axes,
                       const IntArray& starts, const IntArray& ends, const IntArray& steps,
                       const IntArray& decrease_axes, const IntArray& none_axes,
                       const IntArray& shape, const std::vector<Scalar>& values, bool python_bounds,
                       MetaTensor* out, MetaConfig config) {
  if (value != nullptr) {
    CheckDataType("ValueTensor", *value, x.dtype());
  } else {
    PADDLE_ENFORCE_EQ(
        DDim(shape).Product(), std::ssize(values),
        errors::InvalidArgument("%d values do not fill the shape %s", values.size(), shape));
  }
  const Window window = SelectWindow(
      x,
      {axes, starts, ends, steps, decrease_axes, none_axes, python_bounds, /*is_assignment=*/true},
      config);
  // Paddle lets any value be assigned to nothing.
  if (window.dims.Product() > 0) {
    AssignableDims(value != nullptr ? value->dims() : DDim(shape), window.dims);
  }
  out->share_meta(x);
}

}  // namespace

Window SelectWindow(const MetaTensor& x, const BasicIndex& index, MetaConfig config) {
  CheckOneForEachAxis("starts", index.starts, index.axes);
  CheckOneForEachAxis("ends", index.ends, index.axes);
  if (!index.steps.empty()) CheckOneForEachAxis("steps", index.steps, index.axes);

  std::array<bool, DDim::kMaxRank> decreased{};
  for (int64_t axis : index.decreased_axes) decreased[AxisOf(x, axis)] = true;
  std::array<Range, DDim::kMaxRank> ranges{};
  for (int axis = 0; axis < x.rank(); ++axis) ranges[axis] = {0, 1, x.dims()[axis]};
  for (size_t i = 0; i < index.axes.size(); ++i) {
    const int axis = AxisOf(x, index.axes[i]);
    const int64_t size = x.dims()[axis];
    const int64_t start = index.starts[i];
    const int64_t step = index.steps.empty() ? 1 : index.steps[i];
    PADDLE_ENFORCE_NE(step, 0, errors::InvalidArgument("the step along axis %d is 0", axis));
    int64_t end = index.ends[i];
    // x[i] is exported as i:i+1, which for a tensor i that holds -1 gives -1:0. Paddle repairs that
    // when it reads, but not when it assigns.
    if (decreased[axis] && start == -1 && end == 0 && !index.is_assignment) end = size;
    const bool pending = !config.is_runtime && (start == -1 || end == -1 || step == -1);
    ranges[axis] = size == kUnknownDim || pending ? Range{0, 1, kUnknownDim}
                                                  : ClampRange(start, end, step, size, index);
  }

  const DDim strides = config.is_runtime ? Strides(x) : DDim::Filled(x.rank(), 0);
  Window window;
  const auto add_axis = [&window](int64_t size, int64_t stride) {
    window.dims.push_back(size);
    window.strides.push_back(stride);
  };
  auto none = index.none_axes.begin();
  for (int axis = 0; axis < x.rank(); ++axis) {
    for (; none != index.none_axes.end() && *none <= axis; ++none) add_axis(1, 0);
    const auto [start, step, count] = ranges[axis];
    if (count > 0) window.offset += start * strides[axis];
    if (!decreased[axis] || (count == 0 && index.is_assignment)) {
      add_axis(count, step * strides[axis]);
      continue;
    }
    PADDLE_ENFORCE(MayEqual(count, 1),
                   errors::OutOfRange("the index along axis %d of the shape %s selects %d "
                                      "elements, not one",
                                      axis, x.dims(), count));
  }
  for (; none != index.none_axes.end(); ++none) add_axis(1, 0);
  return window;
}

DDim AssignableDims(DDim value, const DDim& target) {
  const DDim given = value;
  while (value.size() > target.size() && MayEqual(value[0], 1)) value.Erase(0);
  bool fits = value.size() <= target.size();
  for (int axis = 0; axis < value.size() && fits; ++axis) {
    fits = value[axis] == 1 || MayEqual(value[axis], target[target.size() - value.size() + axis]);
  }
  PADDLE_ENFORCE(fits, errors::InvalidArgument("cannot assign a value of shape %s to the shape %s",
                                               given, target));
  return value;
}

PD_REGISTER_INFER_META_FN(slice, SliceInferMeta);
PD_REGISTER_INFER_META_FN(strided_slice, StridedSliceInferMeta);
PD_REGISTER_INFER_META_FN(set_value, SetValueInferMeta);

}  // namespace skiff::phi
