#include <algorithm>
#include <atomic>
#include <cstring>
#include <shared_mutex>
#include <utility>

#include "skiff/framework/inference/port.h"
#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/common/caught_error.h"

namespace skiff {
namespace {

using framework::Runner;
using phi::DenseTensor;
namespace errors = phi::errors;

// After a failure, an input lets go of its memory, which may be what was too much.
void DropIfRunFailed(const Runner& runner, const void* source, DenseTensor* input) {
  if (runner.has_released_memory() && input->bytes() != source) input->Release();
}

}  // namespace

template <typename Change>
void Tensor::Write(const Change& change) {
  PADDLE_ENFORCE(port_->is_input, errors::PreconditionNotMet("%s is an output", name()));
  const Runner::Turn turn(port_->runner->turns());
  const phi::ScopedBudget scope(&port_->runner->budget());
  try {
    phi::TranslateOutOfMemory([&] { change(port_->tensor); });
  } catch (phi::EnforceNotMet& error) {
    if (error.code() != phi::ErrorCode::kResourceExhausted) throw;
    port_->tensor->Release();  // Or a run would take the old elements for the new.
    port_->runner->ReleaseMemory(turn);
    error.AddContext("in input " + name());
    throw;
  }
}

const std::string& Tensor::name() const { return port_->name; }

std::vector<int> Tensor::shape() const {
  const std::shared_lock turn(port_->runner->turns());
  const phi::DDim& dims = port_->tensor->dims();
  PADDLE_ENFORCE(
      std::ranges::all_of(dims, std::in_range<int, int64_t>),
      errors::OutOfRange("the shape %s of %s does not fit in ints; dense().dims() has it", dims,
                         name()));
  std::atomic_ref(expected_numel_).store(port_->tensor->numel());
  return {dims.begin(), dims.end()};
}

phi::DataType Tensor::type() const {
  const std::shared_lock turn(port_->runner->turns());
  return port_->tensor->dtype();
}

std::vector<std::vector<size_t>> Tensor::lod() const {
  const std::shared_lock turn(port_->runner->turns());
  std::vector<std::vector<size_t>> levels;
  for (const auto& level : port_->tensor->lod()) levels.emplace_back(level.begin(), level.end());
  return levels;
}

const DenseTensor& Tensor::dense() const {
  const std::shared_lock turn(port_->runner->turns());
  std::atomic_ref(expected_numel_).store(port_->tensor->numel());
  return *port_->tensor;
}

void Tensor::Reshape(const std::vector<int>& shape) {
  phi::DDim dims;
  for (int size : shape) dims.push_back(size);
  PADDLE_ENFORCE(dims.IsKnown(),
                 errors::InvalidArgument("%s cannot have the shape %s", name(), shape));
  const int64_t numel = dims.Product();
  Write([&](DenseTensor* input) {
    input->Resize(dims);
    port_->sized_by = std::this_thread::get_id();
  });
  std::atomic_ref(expected_numel_).store(numel);
}

void Tensor::SetLoD(const std::vector<std::vector<size_t>>& lod) {
  Write([&](DenseTensor* input) {
    phi::LoD levels;
    for (const auto& level : lod) levels.emplace_back(level.begin(), level.end());
    input->set_lod(std::move(levels));
  });
}

void Tensor::CopyFrom(const DenseTensor& source) {
  Write([&](DenseTensor* input) {
    DropIfRunFailed(*port_->runner, source.bytes(), input);
    port_->sized_by = std::this_thread::get_id();
    phi::Copy(phi::CPUContext(), source, input);
    std::atomic_ref(expected_numel_).store(input->numel());
  });
}

// Two threads may also take turns between calls. That is how a predictor moves from one to another,
// unless the caller's buffer was made for a size that the other has changed since.
void Tensor::CheckFitsCallersBuffer() const {
  if (port_->tensor->numel() > std::atomic_ref(expected_numel_) &&
      port_->sized_by != std::this_thread::get_id()) {
    PADDLE_THROW(errors::PreconditionNotMet(
        "another thread has made %s larger since this handle last saw its shape; Clone the "
        "predictor to use it from another thread",
        name()));
  }
}

std::byte* Tensor::Reserve(phi::DataType dtype, const void* source) {
  DenseTensor* input = port_->tensor;
  CheckFitsCallersBuffer();
  const size_t bytes = phi::MultiplyDims(input->numel(), static_cast<int64_t>(SizeOf(dtype)));
  DropIfRunFailed(*port_->runner, source, input);
  input->set_dtype(dtype);
  return input->Reserve(phi::HostAllocator(), bytes);
}

void* Tensor::Allocate(phi::DataType dtype) {
  void* memory = nullptr;
  Write([&](DenseTensor* /*input*/) { memory = Reserve(dtype, nullptr); });
  return memory;
}

void Tensor::CopyIn(phi::DataType dtype, const void* data) {
  Write([&](DenseTensor* input) {
    std::byte* memory = Reserve(dtype, data);
    if (input->nbytes() > 0) std::memmove(memory, data, input->nbytes());
  });
}

void Tensor::CopyOut(phi::DataType dtype, void* data) const {
  const std::shared_lock turn(port_->runner->turns());
  const DenseTensor& tensor = *port_->tensor;
  PADDLE_ENFORCE(tensor.HasMemoryForDims(), errors::PreconditionNotMet("%s holds no data", name()));
  PADDLE_ENFORCE_EQ(
      tensor.dtype(), dtype,
      errors::InvalidArgument("%s is %s where %s is needed", name(), tensor.dtype(), dtype));
  CheckFitsCallersBuffer();
  if (tensor.nbytes() > 0) std::memcpy(data, tensor.bytes(), tensor.nbytes());
}

}  // namespace skiff
