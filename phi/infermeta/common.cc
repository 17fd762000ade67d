#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {

void UnchangedInferMeta(const MetaTensor& x, MetaTensor* out) { out->share_meta(x); }

void SetMeta(MetaTensor* out, DataType dtype, const DDim& dims) {
  if (out == nullptr) return;
  out->set_dtype(dtype);
  out->set_dims(dims);
}

bool MayEqual(const DDim& a, const DDim& b) {
  if (a.size() != b.size()) return false;
  for (int axis = 0; axis < a.size(); ++axis) {
    if (!MayEqual(a[axis], b[axis])) return false;
  }
  return true;
}

void CheckRank(const char* name, const MetaTensor& x, int rank) {
  PADDLE_ENFORCE_EQ(
      x.rank(), rank,
      errors::InvalidArgument("%s must have rank %d, but has shape %s", name, rank, x.dims()));
}

void CheckMinRank(const char* name, const MetaTensor& x, int rank) {
  PADDLE_ENFORCE_GE(x.rank(), rank,
                    errors::InvalidArgument("%s must have rank %d or more, but has shape %s", name,
                                            rank, x.dims()));
}

void CheckDims(const char* name, const MetaTensor& x, const DDim& dims) {
  PADDLE_ENFORCE(MayEqual(x.dims(), dims),
                 errors::InvalidArgument("%s must have shape %s, not %s", name, dims, x.dims()));
}

void CheckNumel(const char* name, const MetaTensor& x, int64_t numel) {
  PADDLE_ENFORCE(MayEqual(x.numel(), numel),
                 errors::InvalidArgument("%s must have %d element(s), but has shape %s", name,
                                         numel, x.dims()));
}

void CheckDataType(const char* name, const MetaTensor& x, DataType dtype) {
  PADDLE_ENFORCE_EQ(x.dtype(), dtype,
                    errors::InvalidArgument("%s must be %s, not %s", name, dtype, x.dtype()));
}

void CheckIsInteger(const char* name, const MetaTensor& x) {
  PADDLE_ENFORCE(IsInteger(x.dtype()),
                 errors::InvalidArgument("%s must hold integers, not %s", name, x.dtype()));
}

DDim BroadcastDims(const DDim& a, const DDim& b) {
  const DDim& shorter = a.size() < b.size() ? a : b;
  DDim result = a.size() < b.size() ? b : a;
  for (int axis = 0; axis < shorter.size(); ++axis) {
    const int64_t size = shorter[axis];
    int64_t& merged = result[result.size() - shorter.size() + axis];
    PADDLE_ENFORCE(size == 1 || merged == 1 || MayEqual(size, merged),
                   errors::InvalidArgument("the shapes %s and %s do not broadcast", a, b));
    if (merged == 1 || (merged == kUnknownDim && size != 1)) merged = size;
  }
  return result;
}

}  // namespace skiff::phi
