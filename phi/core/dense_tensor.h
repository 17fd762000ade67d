#pragma once

#include <memory>
#include <span>
#include <vector>

#include "skiff/phi/common/scalar.h"
#include "skiff/phi/core/allocator.h"
#include "skiff/phi/core/meta_tensor.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// Contiguous elements in one of the layouts. A copy of the object shares its memory; phi::Copy
// duplicates it. A default-constructed tensor is *unset*: its dtype is UNDEFINED.
class DenseTensor : public MetaTensor {
 public:
  static constexpr TensorType kType = TensorType::kDense;

  DenseTensor() = default;
  // Uninitialised host memory.
  DenseTensor(DataType dtype, const DDim& dims);

  // Both check T against the dtype. On a device, the address is one that only its kernels can use.
  template <typename T>
  const T* data() const {
    return static_cast<const T*>(CheckedData(kDataTypeOf<T>));
  }
  template <typename T>
  T* data() {
    return static_cast<T*>(CheckedData(kDataTypeOf<T>));
  }
  // For code that moves elements without reading them.
  const std::byte* bytes() const { return data_; }
  std::byte* bytes() { return data_; }

  size_t element_size() const { return SizeOf(dtype()); }
  size_t nbytes() const { return static_cast<size_t>(numel()) * element_size(); }
  Place place() const { return place_; }
  bool initialized() const { return data_ != nullptr && dtype() != DataType::UNDEFINED; }
  // False after a Resize that no Alloc has followed.
  bool HasMemoryForDims() const { return initialized() && numel() >= 0 && nbytes() <= capacity_; }

  // Changes the dims alone; DeviceContext::Alloc then provides the memory.
  void Resize(const DDim& dims) { set_dims(dims); }
  // Keeps the present memory if it is on that place and holds `size` bytes. Otherwise the contents
  // are lost.
  std::byte* Reserve(Allocator& allocator, size_t size) {
    if (data_ == nullptr || size > capacity_ || place_ != allocator.place())
      Reallocate(allocator, size);
    return data_;
  }
  // Uses memory that someone else keeps alive, such as a slot of the executor's arena.
  void Borrow(std::byte* memory, size_t size, Place place);
  // Uses memory that lasts as long as `owner`, such as a mapped file or another library's tensor.
  void Adopt(std::shared_ptr<void> owner, std::byte* memory, size_t size, Place place);
  // Lets go of the memory, and keeps the metadata.
  void Release() { Borrow(nullptr, 0, place_); }

 private:
  void* CheckedData(DataType wanted) const {
    if (wanted != dtype() || data_ == nullptr) ThrowBadAccess(wanted);
    return data_;
  }
  [[noreturn]] void ThrowBadAccess(DataType wanted) const;
  void Reallocate(Allocator& allocator, size_t size);

  std::shared_ptr<void> holder_;
  std::byte* data_ = nullptr;
  size_t capacity_ = 0;
  Place place_;
};

using TensorList = TensorSpan<const DenseTensor>;
using MutableTensorList = TensorSpan<DenseTensor>;

// One element of a host tensor of any dtype, by its position in memory. Not for inner loops.
Scalar GetElement(const DenseTensor& tensor, int64_t index);
void SetElement(const Scalar& value, int64_t index, DenseTensor* tensor);

// A host tensor that holds `values`, in row-major order.
template <typename T>
DenseTensor MakeTensor(const DDim& dims, const std::vector<T>& values) {
  DenseTensor tensor(kDataTypeOf<T>, dims);
  PADDLE_ENFORCE_EQ(
      tensor.numel(), std::ssize(values),
      errors::InvalidArgument("%d values do not fill the shape %s", values.size(), dims));
  T* element = tensor.data<T>();
  for (T value : values) *element++ = value;
  return tensor;
}

}  // namespace skiff::phi
#pragma GCC visibility pop
