#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/reshape.h"

namespace skiff::phi {
namespace {

void CastInferMeta(const MetaTensor& x, DataType dtype, bool /*round*/, MetaTensor* out) {
  PADDLE_ENFORCE_NE(dtype, DataType::UNDEFINED, errors::InvalidArgument("out_dtype is not set"));
  out->share_meta(x);
  out->set_dtype(dtype);
}

void TransposeInferMeta(const MetaTensor& x, const std::vector<int>& axes, MetaTensor* out) {
  DDim dims;
  unsigned seen = 0;
  for (int axis : axes) {
    const int source = NormalizeAxis(axis, x.rank());
    seen |= 1U << source;
    dims.push_back(x.dims()[source]);
  }
  PADDLE_ENFORCE(
      dims.size() == x.rank() && seen + 1 == 1U << x.rank(),
      errors::InvalidArgument("axis %s is no permutation of the dimensions of %s", axes, x.dims()));
  SetMeta(out, x.dtype(), dims);
}

void ReshapeTransposeInferMeta(const MetaTensor& x, const IntArray& shape,
                               const std::vector<int>& axes, MetaTensor* out, MetaConfig config) {
  MetaTensor reshaped;
  ReshapeInferMeta(x, shape, &reshaped, config);
  TransposeInferMeta(reshaped, axes, out);
}

void ShuffleInferMeta(const MetaTensor& x, const IntArray& shape, const std::vector<int>& axes,
                      const IntArray& out_shape, MetaTensor* out, MetaConfig config) {
  MetaTensor transposed;
  ReshapeTransposeInferMeta(x, shape, axes, &transposed, config);
  ReshapeInferMeta(transposed, out_shape, out, config);
}

void ShuffleGradInferMeta(const MetaTensor& x, const MetaTensor& out_grad, const IntArray& shape,
                          const std::vector<int>& axes, MetaTensor* x_grad, MetaConfig config) {
  MetaTensor transposed;
  ReshapeTransposeInferMeta(x, shape, axes, &transposed, config);
  CheckNumel("Out@GRAD", out_grad, x.numel());
  CheckDataType("Out@GRAD", out_grad, x.dtype());
  x_grad->share_meta(x);
}

}  // namespace

PD_REGISTER_INFER_META_FN(fused_reshape_transpose, ReshapeTransposeInferMeta);
PD_REGISTER_INFER_META_FN(fused_shuffle, ShuffleInferMeta);
PD_REGISTER_INFER_META_FN(fused_shuffle_grad, ShuffleGradInferMeta);
PD_REGISTER_INFER_META_FN(cast, CastInferMeta);
PD_REGISTER_INFER_META_FN(assign, UnchangedInferMeta);
PD_REGISTER_INFER_META_FN(transpose, TransposeInferMeta);
PD_REGISTER_INFER_META_FN(transfer_layout, UnchangedWithAttributes<DataLayout>);

}  // namespace skiff::phi
