#include "skiff/phi/infermeta/matmul.h"

#include "skiff/phi/common/activation.h"
#include "skiff/phi/infermeta/operands.h"

namespace skiff::phi {
namespace {

MatmulOperand Matrices(const DDim& dims, bool transpose) {
  const int rank = dims.size();
  return {dims.Slice(0, rank - 2), dims[rank - (transpose ? 1 : 2)],
          dims[rank - (transpose ? 2 : 1)], transpose};
}

void MatmulInferMeta(const MetaTensor& x, const MetaTensor& y, bool transpose_x, bool transpose_y,
                     MetaTensor* out) {
  CheckMinRank("X", x, 1);
  CheckMinRank("Y", y, 1);
  CheckDataType("Y", y, x.dtype());
  const auto left = MatmulOperand::Left(x.dims(), transpose_x);
  const auto right = MatmulOperand::Right(y.dims(), transpose_y);
  PADDLE_ENFORCE(MayEqual(left.columns, right.rows),
                 errors::InvalidArgument("cannot multiply %d columns of X by %d rows of Y",
                                         left.columns, right.rows));
  DDim dims = BroadcastDims(left.batch, right.batch);
  if (x.rank() > 1) dims.push_back(left.rows);
  if (y.rank() > 1) dims.push_back(right.columns);
  SetMeta(out, x.dtype(), dims);
  out->share_lod(x);
}

void ScaledMatmulInferMeta(const MetaTensor& x, const MetaTensor& y, bool transpose_x,
                           bool transpose_y, float /*alpha*/, MetaTensor* out) {
  // The old operator transposes a vector too, which makes a matrix of one row or column.
  const auto as_matrix = [](const MetaTensor& vector, const DDim& dims) {
    return vector.rank() == 1 ? MetaTensor(vector.dtype(), dims) : vector;
  };
  MatmulInferMeta(transpose_x ? as_matrix(x, {1, x.numel()}) : x,
                  transpose_y ? as_matrix(y, {y.numel(), 1}) : y, transpose_x, transpose_y, out);
}

void BmmInferMeta(const MetaTensor& x, const MetaTensor& y, MetaTensor* out) {
  CheckRank("X", x, 3);
  CheckDims("Y", y, {x.dims()[0], x.dims()[2], kUnknownDim});
  MatmulInferMeta(x, y, false, false, out);
}

void MulInferMeta(const MetaTensor& x, const MetaTensor& y, int x_row_dims, int y_row_dims,
                  MetaTensor* out) {
  CheckDataType("Y", y, x.dtype());
  PADDLE_ENFORCE_LT(y_row_dims, y.rank(),
                    errors::InvalidArgument("Y %s has no columns after %d dimensions of rows",
                                            y.dims(), y_row_dims));
  SetMeta(out, x.dtype(),
          FlattenedProductDims(x, x_row_dims, y.dims().Product(0, y_row_dims),
                               y.dims().Slice(y_row_dims, y.rank())));
  out->share_lod(x);
}

void FcInferMeta(const MetaTensor& x, const MetaTensor& w, const MetaTensor* bias, int row_dims,
                 Activation::Kind /*activation*/, bool padded, MetaTensor* out) {
  CheckRank("W", w, 2);
  CheckDataType("W", w, x.dtype());
  DDim weights = w.dims();
  for (int64_t& size : weights) {
    if (!padded || size == kUnknownDim) continue;
    PADDLE_ENFORCE_GE(size, kFcPadding, errors::InvalidArgument("W %s is not padded", w.dims()));
    size -= kFcPadding;
  }
  CheckParameter("Bias", bias, x, weights[1]);
  SetMeta(out, x.dtype(), FlattenedProductDims(x, row_dims, weights[0], {weights[1]}));
  out->share_lod(x);
}

}  // namespace

MatmulOperand MatmulOperand::Left(const DDim& dims, bool transpose) {
  return dims.size() == 1 ? MatmulOperand{{}, 1, dims[0], false} : Matrices(dims, transpose);
}

MatmulOperand MatmulOperand::Right(const DDim& dims, bool transpose) {
  return dims.size() == 1 ? MatmulOperand{{}, dims[0], 1, false} : Matrices(dims, transpose);
}

DDim FlattenedProductDims(const MetaTensor& x, int row_dims, int64_t k, const DDim& n) {
  PADDLE_ENFORCE_LT(
      row_dims, x.rank(),
      errors::InvalidArgument("the input %s has no columns after %d dimensions of rows", x.dims(),
                              row_dims));
  const int64_t columns = x.dims().Product(row_dims, x.rank());
  PADDLE_ENFORCE(MayEqual(columns, k),
                 errors::InvalidArgument("cannot multiply %d columns of the input by %d rows of "
                                         "the weights",
                                         columns, k));
  DDim dims = x.dims().Slice(0, row_dims);
  dims.Append(n);
  return dims;
}

PD_REGISTER_INFER_META_FN(matmul, MatmulInferMeta);
PD_REGISTER_INFER_META_FN(scaled_matmul, ScaledMatmulInferMeta);
PD_REGISTER_INFER_META_FN(bmm, BmmInferMeta);
PD_REGISTER_INFER_META_FN(mul, MulInferMeta);
PD_REGISTER_INFER_META_FN(fc, FcInferMeta);

}  // namespace skiff::phi
