// What an eager call learns of a kernel from the operators that use it.
//
// InferMeta and kernels trust what a maker has checked: that there are two strides, and that
// neither is 0. Makers lie above phi, so their layer hands them down through this interface, and a
// call is admitted if some operator could have made it. A kernel that has no operator is called
// with the defaults here, and its InferMeta must then check everything.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "skiff/phi/core/kernel.h"

namespace skiff::phi::api {

// In the kernel's order. An absent slot is an empty list.
struct Arguments {
  std::vector<std::vector<MetaTensor*>> inputs;
  std::vector<void*> attributes;  // Of the types that the kernel takes.
  std::vector<std::vector<MetaTensor*>> outputs;
};

class Declaration {
 public:
  virtual ~Declaration() = default;

  // For messages; empty if unknown. Arguments are counted through all three kinds.
  virtual std::string Type() const { return {}; }
  virtual std::string NameOf(size_t /*argument*/) const { return {}; }

  // The value that `name` has in an enum attribute.
  virtual int Enumerator(size_t /*attribute*/, const std::string& name) const {
    PADDLE_THROW(errors::InvalidArgument("no operator declares the name \"%s\"", name));
  }
  // Throws if it refuses the arguments. Empties the outputs that the kernel must not get, and may
  // empty those that are not `wanted`.
  virtual void Admit(const std::vector<bool>& /*wanted*/, Arguments* /*arguments*/) const {}

  // Used only if phi has no InferMeta for the kernel.
  virtual void InferShape(const Arguments& /*arguments*/) const {
    PADDLE_THROW(errors::NotFound("the kernel has no InferMeta"));
  }
  // Whether only the kernel can tell the outputs' sizes, given whether InferMeta left any unknown.
  virtual bool HasDataDependentShape(bool sizes_are_unknown) const { return sizes_are_unknown; }

  // Given the key that phi would ask for.
  virtual DataType KeyDataType(const Arguments& /*arguments*/, Place /*place*/,
                               DataType usual) const {
    return usual;
  }
  // Whether an input is cast to the key's dtype, although the kernel does not ask for it.
  virtual bool CastsToKey(size_t /*input*/, const MetaTensor& /*tensor*/, KernelKey /*key*/) const {
    return false;
  }
};

using Declarations = std::vector<std::unique_ptr<const Declaration>>;

// Gives those of the kernels called `name`. It is set once, during static initialisation.
using DeclarationSource = Declarations (*)(const std::string& name);
void SetDeclarationSource(DeclarationSource source);

}  // namespace skiff::phi::api
