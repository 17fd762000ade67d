#include "skiff/phi/infermeta/reshape.h"

#include <algorithm>

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

void SetView(const MetaTensor& x, const DDim& dims, MetaTensor* out) {
  SetMeta(out, x.dtype(), dims);
  if (x.rank() > 0 && !dims.empty() && dims[0] == x.dims()[0]) out->share_lod(x);
}

int64_t Count(const DDim& dims, int64_t size) { return std::count(dims.begin(), dims.end(), size); }

DDim Without(const DDim& dims, int64_t size) {
  DDim kept;
  for (int64_t dim : dims) {
    if (dim != size) kept.push_back(dim);
  }
  return kept;
}

}  // namespace

void ReshapeInferMeta(const MetaTensor& x, const IntArray& shape, MetaTensor* out,
                      MetaConfig config) {
  const auto check = [&](bool possible, const char* reason) {
    PADDLE_ENFORCE(possible,
                   errors::InvalidArgument("cannot reshape %s to %s: %s", x.dims(), shape, reason));
  };
  DDim dims(shape);
  const int64_t open = Count(dims, kUnknownDim);
  check(open <= 1 || !config.is_runtime, "only one size may be -1");

  // A 0 pairs off with a size of X. What remains on the two sides must have the same product.
  const DDim given = Without(Without(dims, 0), kUnknownDim);
  DDim remaining = x.dims();
  if (x.numel() == 0 && Count(dims, 0) > 0 && (open == 0 || !x.dims().IsKnown())) {
    return SetView(x, dims, out);
  }
  if (x.numel() == 0 && Count(dims, 0) == Count(x.dims(), 0)) {
    if (!config.is_runtime) return SetView(x, dims, out);
    remaining = Without(x.dims(), 0);
  } else {
    for (int axis = 0; axis < dims.size(); ++axis) {
      if (dims[axis] != 0) continue;
      check(axis < x.rank() || x.numel() == kUnknownDim, "a 0 has no size to copy");
      // Until X is known not to be empty, this may stay 0.
      dims[axis] = x.numel() == kUnknownDim ? kUnknownDim : x.dims()[axis];
      if (axis < x.rank()) remaining[axis] = 1;
    }
  }

  const int64_t elements = remaining.Product();
  if (elements != kUnknownDim && open == 1) {
    const bool divides = elements % given.Product() == 0;
    check(divides || x.numel() == kUnknownDim, "the other sizes do not divide the elements");
    const auto axis = std::find(shape.begin(), shape.end(), kUnknownDim) - shape.begin();
    if (divides && (elements > 0 || config.is_runtime)) dims[axis] = elements / given.Product();
  }
  check(MayEqual(dims.Product(), x.numel()), "the numbers of elements differ");
  SetView(x, dims, out);
}

namespace {

void SqueezeInferMeta(const MetaTensor& x, const IntArray& axes, MetaTensor* out) {
  DDim named = DDim::Filled(std::max(x.rank(), 1), 0);
  for (int64_t axis : axes) named[NormalizeAxis(axis, x.rank())] = 1;
  DDim dims;
  bool rank_known = true;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.dims()[axis];
    const bool is_named = named[axis] != 0;
    if (size == kUnknownDim && (is_named || axes.empty())) rank_known = false;
    // The best guess at an unknown size is 1 where the program names its axis.
    if (!(is_named ? MayEqual(size, 1) : axes.empty() && size == 1)) dims.push_back(size);
  }
  SetView(x, dims, out);
  if (!rank_known) out->set_rank_known(false);
}

void UnsqueezeInferMeta(const MetaTensor& x, const IntArray& axes, MetaTensor* out) {
  DDim dims = x.dims();
  for (int64_t axis : axes) dims.Insert(NormalizeAxis(axis, dims.size() + 1), 1);
  SetView(x, dims, out);
}

void FlattenToMatrixInferMeta(const MetaTensor& x, int axis, MetaTensor* out) {
  CheckMinRank("X", x, axis);
  SetView(x, {x.dims().Product(0, axis), x.dims().Product(axis, x.rank())}, out);
}

void FlattenInferMeta(const MetaTensor& x, int start_axis, int stop_axis, MetaTensor* out) {
  const int first = NormalizeAxis(start_axis, x.rank());
  const int last = NormalizeAxis(stop_axis, x.rank());
  PADDLE_ENFORCE_LE(
      first, last,
      errors::InvalidArgument("start_axis %d comes after stop_axis %d", start_axis, stop_axis));
  const int end = std::min(last + 1, x.rank());
  DDim dims = x.dims().Slice(0, first);
  dims.push_back(x.dims().Product(first, end));
  dims.Append(x.dims().Slice(end, x.rank()));
  SetView(x, dims, out);
}

void ReshapeGradInferMeta(const MetaTensor& x, const MetaTensor& out_grad, MetaTensor* x_grad) {
  CheckNumel("Out@GRAD", out_grad, x.numel());
  CheckDataType("Out@GRAD", out_grad, x.dtype());
  x_grad->share_meta(x);
}

}  // namespace

PD_REGISTER_INFER_META_FN(reshape, ReshapeInferMeta);
PD_REGISTER_INFER_META_FN(squeeze, SqueezeInferMeta);
PD_REGISTER_INFER_META_FN(unsqueeze, UnsqueezeInferMeta);
PD_REGISTER_INFER_META_FN(flatten_to_matrix, FlattenToMatrixInferMeta);
PD_REGISTER_INFER_META_FN(flatten, FlattenInferMeta);
PD_REGISTER_INFER_META_FN(reshape_grad, ReshapeGradInferMeta);

}  // namespace skiff::phi
