#include <algorithm>

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

void SetRepeatedMeta(const MetaTensor& x, const DDim& dims, MetaTensor* out) {
  SetMeta(out, x.dtype(), dims);
  if (x.rank() > 0 && x.rank() == dims.size() && x.dims()[0] == dims[0]) out->share_lod(x);
}

void CheckOneOutputEach(MetaTensorList x, MutableMetaTensorList out) {
  PADDLE_ENFORCE(!x.empty() && x.size() == out.size(),
                 errors::InvalidArgument("%d inputs cannot fill %d outputs", x.size(), out.size()));
}

void ExpandInferMeta(const MetaTensor& x, const IntArray& shape, MetaTensor* out,
                     MetaConfig config) {
  const auto check = [&](bool possible) {
    PADDLE_ENFORCE(possible, errors::InvalidArgument("cannot expand %s to %s", x.dims(), shape));
  };
  DDim dims(shape);
  const int added = dims.size() - x.rank();
  check(added >= 0);
  for (int axis = 0; axis < dims.size(); ++axis) {
    const int64_t size = axis < added ? 1 : x.dims()[axis - added];
    if (dims[axis] >= 0) {
      check(size == 1 || MayEqual(size, dims[axis]));
    } else if (config.is_runtime) {
      check(dims[axis] == -1 && axis >= added);
      dims[axis] = size;
    } else {
      // A tensor may yet give this size, but it can only stretch a 1.
      dims[axis] = size == 1 ? kUnknownDim : size;
    }
  }
  SetRepeatedMeta(x, dims, out);
}

void ExpandAsInferMeta(const MetaTensor& x, const MetaTensor* y, const IntArray& target_shape,
                       MetaTensor* out, MetaConfig config) {
  ExpandInferMeta(x, y != nullptr ? y->dims().ToVector() : target_shape, out, config);
}

void ExpandGradInferMeta(const MetaTensor& x, const MetaTensor& out_grad, MetaTensor* x_grad,
                         MetaConfig config) {
  CheckDataType("Out@GRAD", out_grad, x.dtype());
  MetaTensor out;
  ExpandInferMeta(x, out_grad.dims().ToVector(), &out, config);
  x_grad->share_meta(x);
}

void BroadcastTensorsInferMeta(MetaTensorList x, MutableMetaTensorList out) {
  CheckOneOutputEach(x, out);
  DDim dims;
  for (const MetaTensor* tensor : x) dims = BroadcastDims(dims, tensor->dims());
  for (int i = 0; i < x.size(); ++i) SetRepeatedMeta(*x[i], dims, out[i]);
}

void TileInferMeta(const MetaTensor& x, const IntArray& repeats, MetaTensor* out,
                   MetaConfig config) {
  const DDim times(repeats);
  PADDLE_ENFORCE(times.IsKnown() || !config.is_runtime,
                 errors::InvalidArgument("cannot repeat a tensor %s times", times));
  DDim dims = x.dims();
  while (dims.size() < times.size()) dims.Insert(0, 1);
  for (int i = 0; i < times.size(); ++i) {
    int64_t& size = dims[dims.size() - times.size() + i];
    size = MultiplyDims(size, times[i]);
  }
  SetRepeatedMeta(x, dims, out);
}

void MeshgridInferMeta(MetaTensorList x, MutableMetaTensorList out) {
  CheckOneOutputEach(x, out);
  DDim dims;
  for (const MetaTensor* vector : x) {
    if (vector->rank() > 0) CheckRank("every X", *vector, 1);
    CheckDataType("every X", *vector, x[0]->dtype());
    dims.push_back(vector->numel());
  }
  for (MetaTensor* grid : out) SetMeta(grid, x[0]->dtype(), dims);
}

void FlipInferMeta(const MetaTensor& x, const IntArray& axes, MetaTensor* out) {
  for (int64_t axis : axes) NormalizeAxis(axis, x.rank());
  out->share_meta(x);
}

void RollInferMeta(const MetaTensor& x, const IntArray& shifts, const IntArray& axes,
                   MetaTensor* out) {
  PADDLE_ENFORCE_EQ(
      shifts.size(), std::max<size_t>(axes.size(), 1),
      errors::InvalidArgument("there are %d shifts for %d axes", shifts.size(), axes.size()));
  FlipInferMeta(x, axes, out);
}

void TrilTriuInferMeta(const MetaTensor& x, int /*diagonal*/, bool /*lower*/, MetaTensor* out) {
  CheckMinRank("X", x, 2);
  out->share_meta(x);
}

}  // namespace

PD_REGISTER_INFER_META_FN(expand, ExpandInferMeta);
PD_REGISTER_INFER_META_FN(expand_as, ExpandAsInferMeta);
PD_REGISTER_INFER_META_FN(broadcast_tensors, BroadcastTensorsInferMeta);
PD_REGISTER_INFER_META_FN(tile, TileInferMeta);
PD_REGISTER_INFER_META_FN(meshgrid, MeshgridInferMeta);
PD_REGISTER_INFER_META_FN(flip, FlipInferMeta);
PD_REGISTER_INFER_META_FN(roll, RollInferMeta);
PD_REGISTER_INFER_META_FN(tril_triu, TrilTriuInferMeta);
PD_REGISTER_INFER_META_FN(expand_grad, ExpandGradInferMeta);

}  // namespace skiff::phi
