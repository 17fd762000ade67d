#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "skiff/phi/api/declaration.h"

namespace skiff::phi::api {

// The types of a caller's arguments, checked against all functions of one kernel name.
class Signature {
 public:
  // Without `has_outputs`, the caller will add one Tensor* for each of the kernel's.
  Signature(std::string_view name, std::span<const Parameter> given, bool has_outputs);

  const std::string& name() const { return name_; }
  // As the kernels take them: inputs, attributes, outputs.
  const std::vector<Parameter>& parameters() const { return taken_; }
  // Null if the declarations stand in for it.
  const Function* infer_meta() const { return infer_meta_; }
  // Never empty.
  const Declarations& declarations() const { return declarations_; }

  // "argument 3 (strides)".
  std::string Describe(size_t argument) const;
  // For a kernel that a plug-in may have brought since.
  void CheckIfNew(const Kernel& kernel) const;
  // The caller's value in the type that the kernels take. It may point to `value`.
  std::shared_ptr<void> Convert(size_t argument, const void* value,
                                const Declaration& declaration) const;

 private:
  void Compare(std::span<const Parameter> given, std::span<const Parameter> taken, bool may_convert,
               const char* kind, const char* source) const;
  void Check(const Kernel& kernel) const;
  void CheckInferMeta();
  // Where the parameters of that role begin.
  size_t First(Parameter::Role role) const;

  std::string name_;
  std::vector<const Kernel*> kernels_;
  const Function* infer_meta_;
  Declarations declarations_;
  std::vector<Parameter> given_;
  std::vector<Parameter> taken_;
};

}  // namespace skiff::phi::api
