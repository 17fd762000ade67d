#include "skiff/framework/registry/plugin_check.h"

#include <set>
#include <typeinfo>

#include "skiff/framework/registry/signature.h"
#include "skiff/phi/core/kernel_factory.h"

namespace skiff::framework {
namespace {

using phi::KernelFactory;

void CheckFunctions(const OpProto& proto, const KernelFactory& factory) {
  for (const phi::Kernel* kernel : factory.Kernels(proto.kernel_name)) {
    CheckKernelSignature(proto, *kernel);
  }
  if (const phi::Function* infer_meta = factory.FindInferMeta(proto.kernel_name)) {
    CheckInferMetaSignature(proto, *infer_meta);
  }
}

bool HasInferMeta(const std::string& kernel_name) {
  return KernelFactory::Staged().FindInferMeta(kernel_name) != nullptr ||
         KernelFactory::Instance().FindInferMeta(kernel_name) != nullptr;
}

void CheckNewOperator(const OpInfo& info) {
  const OpProto& proto = info.proto;
  const std::string& name = proto.kernel_name;
  PADDLE_ENFORCE(
      !KernelFactory::Staged().Kernels(name).empty() ||
          !KernelFactory::Instance().Kernels(name).empty(),
      errors::NotFound("operator %s at %s has no kernel: it needs a PD_REGISTER_KERNEL(%s, ...), "
                       "and the plug-in has those of %s",
                       proto.type, proto.source, name, KernelFactory::Staged().Names()));
  CheckFunctions(proto, KernelFactory::Instance());
  if (info.infer_shape_functor) return CheckInferMetaSignature(proto, info.infer_shape_functor);
  const OperatorBase& op = *info.op;
  PADDLE_ENFORCE(HasInferMeta(name) || typeid(op) != typeid(OperatorWithKernel),
                 errors::NotFound("operator %s at %s has no shape inference: it needs a "
                                  "PD_REGISTER_INFER_META_FN(%s, ...), or an InferShape",
                                  proto.type, proto.source, name));
}

// A kernel that no operator uses is surely misspelt, unless eager calls can use it, which takes an
// InferMeta, or it is a device's, which may serve operators of plug-ins that are not loaded.
void CheckUnusedKernel(const phi::Kernel& kernel, const OpInfoMap& new_operators) {
  const std::string& name = kernel.name();
  const char* source = kernel.function().source();
  for (const OpInfoMap* operators : {&new_operators, &OpInfoMap::Instance()}) {
    PADDLE_ENFORCE(!operators->Has(name),
                   errors::NotFound("kernel %s at %s would never run: the kernels of operator %s "
                                    "are called %s",
                                    name, source, name, operators->Get(name).proto.kernel_name));
  }
  PADDLE_ENFORCE(HasInferMeta(name) || kernel.key().backend() > phi::Backend::CPU,
                 errors::NotFound("kernel %s at %s belongs to no operator: check its name, or "
                                  "first load the plug-in that has the operator",
                                  name, source));
}

}  // namespace

void CheckPlugin(const OpInfoMap& new_operators) {
  const KernelFactory& staged = KernelFactory::Staged();
  std::set<std::string_view> used;
  for (const OpInfoMap* operators : {&new_operators, &OpInfoMap::Instance()}) {
    for (const auto& [type, info] : operators->map()) {
      if (info.with_kernel() == nullptr) continue;
      used.insert(info.proto.kernel_name);
      CheckFunctions(info.proto, staged);
      if (operators == &new_operators) CheckNewOperator(info);
    }
  }
  for (const std::string& name : staged.Names()) {
    if (used.contains(name)) continue;
    for (const phi::Kernel* kernel : staged.Kernels(name))
      CheckUnusedKernel(*kernel, new_operators);
  }
}

}  // namespace skiff::framework
