#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "skiff/phi/core/dense_tensor.h"

namespace skiff::testing {

// Memory on any place that starts out full of one byte, with more of it on both sides.
class GuardedMemory {
 public:
  // If there are `contents`, it starts with those between its guards.
  GuardedMemory(phi::Place place, size_t size, std::byte poison,
                const std::byte* contents = nullptr);

  size_t size() const { return size_; }
  std::byte* data() const { return data_; }
  // Keeps all of it alive.
  std::shared_ptr<void> Share() const { return {whole_, data_}; }
  bool Contains(const phi::DenseTensor& tensor) const;
  void LendTo(phi::DenseTensor* tensor) const {
    tensor->Adopt(whole_, data_, size_, whole_->place());
  }

  // The nearest changed byte of a guard, counted from data(), and so negative in the one before.
  std::optional<int64_t> FindDamage() const;

 private:
  size_t size_;
  size_t guard_;
  std::byte poison_;
  std::shared_ptr<phi::DenseTensor> whole_;
  std::byte* data_;
};

// The tensor itself, if it is there already.
phi::DenseTensor OnHostOrCopied(const phi::DenseTensor& tensor);
// Of host tensors.
bool HaveSameBytes(const phi::DenseTensor& a, const phi::DenseTensor& b);

}  // namespace skiff::testing
