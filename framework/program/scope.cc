#include "skiff/framework/program/scope.h"

namespace skiff::framework {

phi::MetaTensor& Variable::Checked(phi::TensorType wanted) const {
  PADDLE_ENFORCE(IsInitialized(), phi::errors::PreconditionNotMet("the variable holds nothing"));
  PADDLE_ENFORCE_EQ(
      tensor_->type(), wanted,
      phi::errors::InvalidArgument("the variable holds a %s, not a %s", tensor_->type(), wanted));
  return *tensor_;
}

const Variable* Scope::FindVar(std::string_view name) const {
  const auto found = vars_.find(name);
  return found == vars_.end() ? nullptr : &found->second;
}

std::vector<std::string> Scope::LocalVarNames() const {
  std::vector<std::string> names;
  names.reserve(vars_.size());
  for (const auto& [name, variable] : vars_) names.push_back(name);
  return names;
}

void Scope::SetTensor(const std::string& name, phi::DenseTensor tensor) {
  *Var(name)->GetMutable<phi::DenseTensor>() = std::move(tensor);
}

const phi::DenseTensor& Scope::GetTensor(std::string_view name) const {
  const Variable* variable = FindVar(name);
  PADDLE_ENFORCE_NOT_NULL(variable, phi::errors::NotFound("the scope has no variable %s", name));
  return variable->Get<phi::DenseTensor>();
}

}  // namespace skiff::framework
