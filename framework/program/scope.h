// Named values that outlive a run: a model's weights and its state.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "skiff/phi/core/dense_tensor.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// Holds a DenseTensor, a SelectedRows or a TensorArray. The first GetMutable decides which.
class Variable {
 public:
  bool IsInitialized() const { return tensor_ != nullptr; }

  template <typename T>
  bool IsType() const {
    return tensor_ != nullptr && tensor_->type() == T::kType;
  }

  template <typename T>
  const T& Get() const {
    return static_cast<const T&>(Checked(T::kType));
  }

  template <typename T>
  T* GetMutable() {
    if (tensor_ == nullptr) tensor_ = std::make_unique<T>();
    return &static_cast<T&>(Checked(T::kType));
  }

 private:
  phi::MetaTensor& Checked(phi::TensorType wanted) const;

  std::unique_ptr<phi::MetaTensor> tensor_;
};

class Scope {
 public:
  // Finds the variable, or creates it. The pointer is valid until the variable is erased.
  Variable* Var(const std::string& name) { return &vars_[name]; }
  // Null if there is none.
  const Variable* FindVar(std::string_view name) const;
  void EraseVar(const std::string& name) { vars_.erase(name); }
  // Sorted by their bytes, as in a file of parameters.
  std::vector<std::string> LocalVarNames() const;

  // Short forms for dense tensors. SetTensor shares the tensor's memory; GetTensor throws NotFound.
  void SetTensor(const std::string& name, phi::DenseTensor tensor);
  const phi::DenseTensor& GetTensor(std::string_view name) const;

 private:
  std::map<std::string, Variable, std::less<>> vars_;
};

}  // namespace skiff::framework
#pragma GCC visibility pop
