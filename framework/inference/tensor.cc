#include <cstring>

#include "skiff/framework/inference/predictor.h"
#include "skiff/phi/backends/cpu/cpu_context.h"

namespace skiff {

std::vector<int> Tensor::shape() const { return {tensor_->dims().begin(), tensor_->dims().end()}; }

std::vector<std::vector<size_t>> Tensor::lod() const {
  std::vector<std::vector<size_t>> levels;
  for (const auto& level : tensor_->lod()) levels.emplace_back(level.begin(), level.end());
  return levels;
}

phi::DenseTensor& Tensor::Writable() {
  PADDLE_ENFORCE(is_input_, phi::errors::PreconditionNotMet("%s is an output", name_));
  return *tensor_;
}

void Tensor::Reshape(const std::vector<int>& shape) {
  phi::DDim dims;
  for (int size : shape) dims.push_back(size);
  PADDLE_ENFORCE(dims.IsKnown(),
                 phi::errors::InvalidArgument("%s cannot have the shape %s", name_, shape));
  Writable().Resize(dims);
}

void Tensor::SetLoD(const std::vector<std::vector<size_t>>& lod) {
  phi::LoD levels;
  for (const auto& level : lod) levels.emplace_back(level.begin(), level.end());
  Writable().set_lod(std::move(levels));
}

void* Tensor::Allocate(phi::DataType dtype) {
  Writable().set_dtype(dtype);
  return tensor_->Reserve(phi::HostAllocator(), tensor_->nbytes());
}

void Tensor::CopyIn(phi::DataType dtype, const void* data) {
  void* memory = Allocate(dtype);
  if (tensor_->nbytes() > 0) std::memcpy(memory, data, tensor_->nbytes());
}

void Tensor::CopyFrom(const phi::DenseTensor& source) {
  phi::Copy(phi::CPUContext(), source, &Writable());
}

void Tensor::CopyOut(const void* elements, void* data) const {
  PADDLE_ENFORCE(tensor_->HasMemoryForDims(),
                 phi::errors::PreconditionNotMet("%s holds no data", name_));
  if (tensor_->nbytes() > 0) std::memcpy(data, elements, tensor_->nbytes());
}

}  // namespace skiff
