#include "skiff/phi/core/meta_tensor.h"

#include <algorithm>

namespace skiff::phi {

void CheckLoD(const LoD& lod, int64_t rows) {
  int64_t items = rows;
  for (auto level = lod.rbegin(); level != lod.rend(); ++level) {
    PADDLE_ENFORCE(
        !level->empty() && level->front() == 0 && level->back() == items &&
            std::is_sorted(level->begin(), level->end()),
        errors::InvalidArgument("LoD offsets must rise from 0 to %d, but are %s", items, *level));
    items = std::ssize(*level) - 1;
  }
}

std::string ToString(TensorType type) {
  constexpr const char* kNames[] = {"MetaTensor", "DenseTensor", "SelectedRows", "TensorArray"};
  return kNames[static_cast<int>(type)];
}

void MetaTensor::set_dims(const DDim& dims) {
  // Even an empty tensor's strides must fit, at the widest dtype.
  int64_t extent = sizeof(double);
  for (int64_t dim : dims) {
    PADDLE_ENFORCE_GE(dim, kUnknownDim,
                      errors::InvalidArgument("the shape %s has a negative size", dims));
    PADDLE_ENFORCE(!__builtin_mul_overflow(extent, std::max<int64_t>(dim, 1), &extent),
                   errors::InvalidArgument("the size of the shape %s overflows", dims));
  }
  numel_ = dims.Product();
  dims_ = dims;
}

void MetaTensor::share_meta(const MetaTensor& other) {
  dtype_ = other.dtype_;
  dims_ = other.dims_;
  numel_ = other.numel_;
  lod_ = other.lod_;
}

std::string ToString(const MetaTensor& tensor) {
  if (tensor.type() == TensorType::kTensorArray) return Format("array of %s", tensor.dtype());
  if (tensor.dtype() == DataType::UNDEFINED) return "unset";
  return ToString(tensor.dtype()) + (tensor.rank_known() ? Print(tensor.dims()) : "[...]");
}

}  // namespace skiff::phi
