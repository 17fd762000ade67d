#include "skiff/phi/infermeta/tensor_array.h"

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

void CheckPosition(const MetaTensor& position) {
  CheckIsInteger("I", position);
  CheckNumel("I", position, 1);
}

void WriteToArrayInferMeta(const MetaTensor& x, const MetaTensor& position, MetaTensor* out) {
  CheckPosition(position);
  out->set_dtype(x.dtype());
}

void ReadFromArrayInferMeta(const MetaTensor& x, const MetaTensor& position, MetaTensor* out) {
  CheckPosition(position);
  SetLikeAnElement(x, out);
}

void ArrayPopInferMeta(const MetaTensor& x, int /*index*/, MetaTensor* rest, MetaTensor* out) {
  rest->set_dtype(x.dtype());
  SetLikeAnElement(x, out);
}

void ArrayLengthInferMeta(const MetaTensor& /*x*/, MetaTensor* out) {
  SetMeta(out, DataType::INT64, {1});
}

void ArrayToTensorInferMeta(const MetaTensor& x, int /*axis*/, bool /*stack*/, MetaTensor* out,
                            MetaTensor* sizes) {
  SetLikeAnElement(x, out);
  SetMeta(sizes, DataType::INT32, {kUnknownDim});
}

}  // namespace

void SetLikeAnElement(const MetaTensor& array, MetaTensor* out) {
  SetMeta(out, array.dtype(), {});
  if (out->type() == TensorType::kDense) out->set_rank_known(false);
}

PD_REGISTER_INFER_META_FN(write_to_array, WriteToArrayInferMeta);
PD_REGISTER_INFER_META_FN(read_from_array, ReadFromArrayInferMeta);
PD_REGISTER_INFER_META_FN(array_pop, ArrayPopInferMeta);
PD_REGISTER_INFER_META_FN(lod_array_length, ArrayLengthInferMeta);
PD_REGISTER_INFER_META_FN(tensor_array_to_tensor, ArrayToTensorInferMeta);

}  // namespace skiff::phi
