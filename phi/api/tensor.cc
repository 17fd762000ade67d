#include "skiff/phi/api/tensor.h"

#include "skiff/phi/api/tensor_impl.h"

namespace skiff::phi::api {
namespace {

// Kernels take all of this on trust.
void CheckIsWellFormed(const DenseTensor& tensor) {
  if (!tensor.initialized()) return;
  PADDLE_ENFORCE(tensor.HasMemoryForDims(),
                 errors::InvalidArgument("%s has too little memory for its shape", tensor));
  PADDLE_ENFORCE_EQ(
      tensor.layout(), DataLayout::NCHW,
      errors::InvalidArgument("an eager tensor is row-major, not %s", tensor.layout()));
  CheckLoD(tensor.lod(), tensor.rank() > 0 ? tensor.dims()[0] : 0);
}

template <typename T>
T& As(const Tensor& tensor) {
  MetaTensor& value = *tensor.impl().value;
  PADDLE_ENFORCE_EQ(
      value.type(), T::kType,
      errors::InvalidArgument("the tensor is a %s, not a %s", value.type(), T::kType));
  return static_cast<T&>(value);
}

template <typename T>
T Share(const Tensor& tensor) {
  const Tensor fit = FitForKernels(tensor);
  fit.impl().WaitUntilIdle();
  return As<T>(fit);
}

}  // namespace

Tensor::Tensor(DenseTensor dense) {
  CheckIsWellFormed(dense);
  *this = Hold(std::move(dense));
}

Tensor::Tensor(SelectedRows rows) {
  CheckIsWellFormed(rows.value());
  *this = Hold(std::move(rows));
}

Tensor::Tensor(TensorArray array) {
  for (const DenseTensor& element : array.elements()) {
    CheckIsWellFormed(element);
    PADDLE_ENFORCE(element.place().is_host(),
                   errors::InvalidArgument("an array stays on the host, but has an element on %s",
                                           element.place()));
  }
  *this = Hold(std::move(array));
}

TensorImpl& Tensor::impl() const {
  PADDLE_ENFORCE(defined(), errors::PreconditionNotMet("the tensor is undefined"));
  return *impl_;
}

bool Tensor::initialized() const {
  return defined() && (impl_->memory() == nullptr || impl_->memory()->initialized());
}

const MetaTensor& Tensor::meta() const { return *impl().value; }

Place Tensor::place() const {
  const DenseTensor* memory = impl().memory();
  return memory != nullptr ? memory->place() : CPUPlace();
}

DenseTensor& Tensor::OnHost(bool for_writing) const {
  PADDLE_ENFORCE(
      place().is_host(),
      errors::InvalidArgument("the host cannot reach the elements of %s: use copy_to", *this));
  for_writing ? impl_->WaitUntilIdle() : wait();
  return As<DenseTensor>(*this);
}

DenseTensor Tensor::dense() const { return Share<DenseTensor>(*this); }
SelectedRows Tensor::selected_rows() const { return Share<SelectedRows>(*this); }
TensorArray Tensor::array() const { return Share<TensorArray>(*this); }

bool Tensor::is_ready() const { return !impl().writer || impl_->writer->HasEnded(); }

void Tensor::wait() const {
  if (impl().writer) impl_->writer->Wait();
}

Tensor Tensor::copy_to(Place place, bool blocking) const {
  Tensor result;
  copy(*this, place, blocking, &result);
  return result;
}

std::string ToString(const Tensor& tensor) {
  if (!tensor.initialized()) return tensor.defined() ? "a tensor with no memory" : "undefined";
  return Format("%s on %s", tensor.meta(), tensor.place());
}

void copy(const Tensor& src, Place place, bool blocking, Tensor* dst) {
  PADDLE_ENFORCE_NOT_NULL(dst, errors::InvalidArgument("copy needs a tensor to write to"));
  GetAllocator(place);  // Refuses a place that is not there, even if there is nothing to copy.
  if (!src.defined()) {
    *dst = Tensor();
    return;
  }
  PADDLE_ENFORCE_NE(src.meta().type(), TensorType::kTensorArray,
                    errors::InvalidArgument("cannot copy a TensorArray"));
  const Tensor result = NewTensor(src.meta().type());
  result.impl().value->share_meta(src.meta());
  if (src.meta().type() == TensorType::kSelectedRows) {
    *As<SelectedRows>(result).mutable_rows() = As<SelectedRows>(src).rows();
  }
  if (src.initialized()) {
    // No device can reach another's memory, so each drives its own half.
    const bool staged = !src.place().is_host() && !place.is_host() && src.place() != place;
    const Tensor from = staged ? src.copy_to(Place::Pinned(src.place().backend()), false) : src;
    Launch(DrivingPlace(place, {from}), {from}, {result}, [&](const DeviceContext& dev_ctx) {
      Copy(dev_ctx, *from.impl().memory(), place, /*blocking=*/false, result.impl().memory());
    });
    if (blocking) result.wait();
  }
  *dst = result;
}

}  // namespace skiff::phi::api
