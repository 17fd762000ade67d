#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

void SetValuesAndIndices(const MetaTensor& x, const DDim& dims, MetaTensor* out,
                         MetaTensor* indices) {
  SetMeta(out, x.dtype(), dims);
  SetMeta(indices, DataType::INT64, dims);
  if (x.rank() == 0 || dims[0] != x.dims()[0]) return;
  out->share_lod(x);
  indices->share_lod(x);
}

void ArgsortInferMeta(const MetaTensor& x, int axis, bool /*descending*/, bool /*stable*/,
                      MetaTensor* out, MetaTensor* indices) {
  NormalizeAxis(axis, x.rank());
  SetValuesAndIndices(x, x.dims(), out, indices);
}

void TopKV2InferMeta(const MetaTensor& x, int64_t k, int axis, bool /*largest*/, bool /*sorted*/,
                     MetaTensor* out, MetaTensor* indices, MetaConfig config) {
  axis = NormalizeAxis(axis, x.rank());
  const int64_t size = x.rank() == 0 ? 1 : x.dims()[axis];
  PADDLE_ENFORCE(k >= 1 || (k == kUnknownDim && !config.is_runtime),
                 errors::InvalidArgument("k must be 1 or more, not %d", k));
  PADDLE_ENFORCE(k <= size || size == kUnknownDim,
                 errors::InvalidArgument("k is %d, but X has only %d element(s) along axis %d", k,
                                         size, axis));
  DDim dims = x.dims();
  if (x.rank() > 0) dims[axis] = k;
  SetValuesAndIndices(x, dims, out, indices);
}

void TopKInferMeta(const MetaTensor& x, int64_t k, MetaTensor* out, MetaTensor* indices,
                   MetaConfig config) {
  TopKV2InferMeta(x, k, -1, true, true, out, indices, config);
}

void TopKGradInferMeta(const MetaTensor& x, const MetaTensor& indices, const MetaTensor& out_grad,
                       MetaTensor* x_grad) {
  DDim dims = x.dims();
  if (!dims.empty()) dims.back() = kUnknownDim;
  CheckIsInteger("Indices", indices);
  CheckDims("Indices", indices, dims);
  CheckDims("Out@GRAD", out_grad, indices.dims());
  CheckDataType("Out@GRAD", out_grad, x.dtype());
  x_grad->share_meta(x);
}

}  // namespace

PD_REGISTER_INFER_META_FN(argsort, ArgsortInferMeta);
PD_REGISTER_INFER_META_FN(top_k, TopKInferMeta);
PD_REGISTER_INFER_META_FN(top_k_v2, TopKV2InferMeta);
PD_REGISTER_INFER_META_FN(top_k_grad, TopKGradInferMeta);

}  // namespace skiff::phi
