#include "skiff/phi/core/dense_tensor.h"

namespace skiff::phi {

DenseTensor::DenseTensor(DataType dtype, const DDim& dims) : MetaTensor(dtype, dims) {
  PADDLE_ENFORCE(dims.IsKnown(),
                 errors::InvalidArgument("a tensor cannot have the shape %s", dims));
  Reserve(HostAllocator(), nbytes());
}

void DenseTensor::Borrow(std::byte* memory, size_t size, Place place) {
  holder_.reset();
  data_ = memory;
  capacity_ = size;
  place_ = place;
}

void DenseTensor::Reallocate(Allocator& allocator, size_t size) {
  Borrow(nullptr, 0, allocator.place());  // Free first, so that both are never held at once.
  holder_ = allocator.Allocate(size);
  data_ = static_cast<std::byte*>(holder_.get());
  capacity_ = size;
}

void DenseTensor::ThrowBadAccess(DataType wanted) const {
  PADDLE_ENFORCE(initialized(), errors::PreconditionNotMet("the tensor holds no data"));
  PADDLE_THROW(errors::InvalidArgument("a tensor is %s where %s is needed", dtype(), wanted));
}

Scalar GetElement(const DenseTensor& tensor, int64_t index) {
  return VisitDataType(tensor.dtype(),
                       [&]<typename T>() { return Scalar(tensor.data<T>()[index]); });
}

void SetElement(const Scalar& value, int64_t index, DenseTensor* tensor) {
  VisitDataType(tensor->dtype(), [&]<typename T>() { tensor->data<T>()[index] = value.to<T>(); });
}

}  // namespace skiff::phi
