// paddle::Tensor, and what the small types and the checks leave to the library.

#include <cstring>
#include <sstream>

#include "skiff/compat/paddle/checks.h"
#include "skiff/compat/paddle/functions.h"
#include "skiff/compat/tensor_impl.h"
#include "skiff/phi/core/host_allocation_hook.h"
#include "skiff/phi/core/strides.h"

std::ostream& skiff::phi::operator<<(std::ostream& stream, const DDim& dims) {
  const std::string list = Print(dims);
  return stream << list.substr(1, list.size() - 2);  // Paddle's has no brackets.
}

namespace skiff::compat {
namespace {

using phi::DenseTensor;

DenseTensor CopyOf(const phi::MetaTensor& meta, const void* elements) {
  DenseTensor copy(meta.dtype(), meta.dims());
  if (copy.numel() != 0) std::memcpy(copy.bytes(), elements, copy.nbytes());
  return copy;
}

Tensor Share(DenseTensor dense, bool borrowed) {
  auto impl = std::make_shared<Tensor::Impl>(Tensor::Impl{{dense.dtype(), dense.dims()}});
  impl->buffer = std::make_shared<Buffer>(Buffer{std::move(dense), borrowed});
  return Tensor(std::move(impl));
}

[[noreturn]] void ThrowFrom(const char* file, int line, phi::EnforceNotMet error) {
  error.AddContext(phi::Format("at %s:%d", file, line));
  PADDLE_THROW(phi::EnforceNotMet(std::move(error)));
}

}  // namespace

std::string ToString(DataType dtype) { return phi::ToString(static_cast<phi::DataType>(dtype)); }

std::string ToString(const Place& place) {
  constexpr const char* kNames[] = {"undefined", "cpu", "gpu", "gpu_pinned", "xpu"};
  return kNames[static_cast<int>(place.GetType())];
}

std::ostream& operator<<(std::ostream& stream, DataType dtype) { return stream << ToString(dtype); }

std::ostream& operator<<(std::ostream& stream, const Place& place) {
  return stream << "Place(" << ToString(place) << ")";
}

IntArray::IntArray(std::initializer_list<Scalar> values) {
  for (const Scalar& value : values) values_.push_back(value.to<int64_t>());
}

IntArray::IntArray(const std::vector<int64_t>& values) : values_(values) {}

IntArray::IntArray(const DDim& dims) : values_(dims.ToVector()) {}

void detail::ThrowAbsent() {
  PADDLE_THROW(errors::PreconditionNotMet("get() was called on an optional that holds nothing"));
}

detail::MessagePart::MessagePart(const char* text)
    : value(text), print([](std::ostream& stream, const void* part) {
        stream << static_cast<const char*>(part);
      }) {}

void detail::Fail(const char* file, int line, const char* condition,
                  std::initializer_list<MessagePart> message) {
  std::ostringstream text;
  for (const MessagePart& part : message) part.print(text, part.value);
  if (message.size() == 0 && condition != nullptr) text << condition << " does not hold";
  if (message.size() == 0 && condition == nullptr) text << "the operator failed";
  ThrowFrom(file, line, errors::InvalidArgument("%s", text.str()));
}

void detail::FailToDispatch(const char* file, int line, MessagePart name, DataType dtype) {
  std::ostringstream text;
  name.print(text, name.value);
  ThrowFrom(file, line, errors::Unimplemented("%s is not implemented for %s", text.str(), dtype));
}

void CheckIsCpu(const Place& place) {
  PADDLE_ENFORCE(place == CPUPlace() || place == Place(),
                 errors::Unimplemented("a paddle::Tensor is on the CPU, and not on %s", place));
}

void Buffer::Own() {
  if (borrowed) *this = {CopyOf(memory, memory.bytes())};
}

Tensor Hold(DenseTensor dense) { return Share(std::move(dense), /*borrowed=*/false); }

Tensor Borrow(const DenseTensor& dense) {
  // An empty tensor of a program may have no address.
  if (dense.numel() == 0) return Hold(DenseTensor(dense.dtype(), dense.dims()));
  return Share(dense, /*borrowed=*/true);
}

Tensor View(const Tensor& tensor, const DDim& dims, size_t skipped_bytes) {
  auto view = std::make_shared<Tensor::Impl>(tensor.state());
  view->meta.set_dims(dims);
  view->offset += skipped_bytes;
  return Tensor(std::move(view));
}

DenseTensor ToDense(const Tensor& tensor) {
  const Tensor::Impl& impl = tensor.state();
  auto* elements = static_cast<std::byte*>(const_cast<void*>(tensor.data()));
  if (impl.offset % phi::kAlignment != 0) return CopyOf(impl.meta, elements);
  DenseTensor dense;
  dense.share_meta(impl.meta);
  dense.Adopt(impl.buffer, elements, impl.nbytes(), phi::CPUPlace());
  return dense;
}

Tensor::Tensor(const Place& place) : Tensor(place, {0}) {}

Tensor::Tensor(const Place& place, const IntArray& shape)
    : impl_(std::make_shared<Impl>(Impl{{phi::DataType::FLOAT32, {}}})) {
  CheckIsCpu(place);
  reshape(shape);
}

Tensor::Tensor(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
Tensor::Tensor(const Tensor& other) = default;
Tensor::Tensor(Tensor&& other) noexcept = default;
Tensor& Tensor::operator=(const Tensor& other) = default;
Tensor& Tensor::operator=(Tensor&& other) noexcept = default;
Tensor::~Tensor() = default;

Tensor::Impl& Tensor::state() const {
  PADDLE_ENFORCE(defined(), errors::PreconditionNotMet("the tensor is undefined"));
  return *impl_;
}

bool Tensor::initialized() const {
  return defined() && impl_->buffer != nullptr &&
         impl_->offset + impl_->nbytes() <= impl_->buffer->memory.nbytes();
}

std::vector<int64_t> Tensor::shape() const { return dims().ToVector(); }
const DDim& Tensor::dims() const { return state().meta.dims(); }
DDim Tensor::strides() const { return phi::RowMajorStrides(dims()); }
int64_t Tensor::numel() const { return state().meta.numel(); }
DataType Tensor::dtype() const { return FromPhi(state().meta.dtype()); }

void Tensor::reshape(const IntArray& shape) {
  const DDim dims = make_ddim(shape);
  PADDLE_ENFORCE(dims.IsKnown(),
                 errors::InvalidArgument("a tensor cannot have the shape %s", dims));
  state().meta.set_dims(dims);
}

const void* Tensor::Read(DataType wanted) const {
  const Impl& impl = state();
  PADDLE_ENFORCE(initialized(),
                 errors::PreconditionNotMet("%s has no memory: call mutable_data", impl.meta));
  PADDLE_ENFORCE(wanted == dtype() || wanted == DataType::UNDEFINED,
                 errors::InvalidArgument("a tensor is %s where %s is needed", dtype(), wanted));
  return impl.buffer->memory.bytes() + impl.offset;
}

void* Tensor::Write(DataType wanted) {
  // Paddle makes no such copy, so the operator test must see a write that would change an input.
  if (initialized() && !phi::HostAllocationHook::IsInstalled()) impl_->buffer->Own();
  return const_cast<void*>(Read(wanted));
}

void* Tensor::Allocate(DataType dtype, const Place& place) {
  CheckIsCpu(place);
  state().meta.set_dtype(ToPhi(dtype));
  if (!initialized()) *impl_ = empty(dims(), dtype).state();
  return Write(dtype);
}

Tensor Tensor::slice(int64_t begin, int64_t end) const {
  DDim rows = dims();
  PADDLE_ENFORCE(!rows.empty() && 0 <= begin && begin <= end && end <= rows[0],
                 errors::OutOfRange("%s has no rows from %d to %d", impl_->meta, begin, end));
  rows[0] = end - begin;
  return View(*this, rows, begin * rows.Product(1, rows.size()) * SizeOf(dtype()));
}

Tensor Tensor::Copy(const Place& place) const {
  CheckIsCpu(place);
  return Hold(CopyOf(state().meta, data()));
}

Tensor Tensor::cast(DataType dtype) const { return compat::cast(*this, dtype); }

void Tensor::copy_(const Tensor& source, const Place& place, bool /*blocking*/) {
  CheckIsCpu(place);
  if (!defined()) *this = Tensor(place);
  reshape(source.dims());
  void* elements = Allocate(source.dtype(), place);
  std::memmove(elements, source.data(), impl_->nbytes());
}

}  // namespace skiff::compat
