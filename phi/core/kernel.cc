#include "skiff/phi/core/kernel.h"

namespace skiff::phi {
namespace {

TensorArgDef& ArgumentAt(const Kernel& kernel, std::vector<TensorArgDef>& arguments, size_t index,
                         const char* kind) {
  PADDLE_ENFORCE_LT(index, arguments.size(),
                    errors::OutOfRange("kernel %s at %s has no %s %d", kernel.name(),
                                       kernel.function().source(), kind, index));
  return arguments[index];
}

}  // namespace

std::string ToString(const KernelKey& key) {
  return Format("(%s, %s, %s)", key.backend(), key.layout(),
                key.dtype() == DataType::ALL_DTYPE ? "ALL_DTYPE" : ToString(key.dtype()));
}

TensorArgDef& TensorArgDef::SetBackend(Backend value) {
  backend = value;
  return *this;
}

TensorArgDef& TensorArgDef::SetDataLayout(DataLayout value) {
  layout = value == DataLayout::ALL_LAYOUT ? DataLayout::NCHW : value;
  return *this;
}

TensorArgDef& TensorArgDef::SetDataType(DataType value) {
  dtype = value;
  return *this;
}

Kernel::Kernel(std::string name, KernelKey key, Function function)
    : name_(std::move(name)), key_(key), function_(function) {
  for (const Parameter& parameter : function.parameters()) {
    TensorArgDef argument{parameter.tensor, key.backend(), key.layout()};
    argument.SetDataLayout(key.layout());
    if (parameter.role == Parameter::Role::kInput) inputs_.push_back(argument);
    if (parameter.role == Parameter::Role::kOutput) outputs_.push_back(argument);
  }
}

TensorArgDef& Kernel::InputAt(size_t index) { return ArgumentAt(*this, inputs_, index, "input"); }

TensorArgDef& Kernel::OutputAt(size_t index) {
  return ArgumentAt(*this, outputs_, index, "output");
}

}  // namespace skiff::phi
