#include "skiff/phi/core/dense_tensor.h"

namespace skiff::phi {
namespace {

void CheckOnHost(const DenseTensor& tensor) {
  PADDLE_ENFORCE(tensor.place().is_host(),
                 errors::InvalidArgument("the host cannot reach the elements of a tensor on %s",
                                         tensor.place()));
}

}  // namespace

DenseTensor::DenseTensor(DataType dtype, const DDim& dims) : MetaTensor(dtype, dims) {
  PADDLE_ENFORCE(dims.IsKnown(),
                 errors::InvalidArgument("a tensor cannot have the shape %s", dims));
  Reserve(HostAllocator(), nbytes());
}

void DenseTensor::Borrow(std::byte* memory, size_t size, Place place) {
  Adopt(nullptr, memory, size, place);
}

void DenseTensor::Adopt(std::shared_ptr<void> owner, std::byte* memory, size_t size, Place place) {
  holder_ = std::move(owner);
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
  CheckOnHost(tensor);
  return VisitDataType(tensor.dtype(),
                       [&]<typename T>() { return Scalar(tensor.data<T>()[index]); });
}

void SetElement(const Scalar& value, int64_t index, DenseTensor* tensor) {
  CheckOnHost(*tensor);
  VisitDataType(tensor->dtype(), [&]<typename T>() { tensor->data<T>()[index] = value.to<T>(); });
}

}  // namespace skiff::phi
