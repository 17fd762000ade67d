#include "skiff/framework/passes/kernel_lookup.h"

#include <algorithm>

#include "skiff/framework/registry/signature.h"
#include "skiff/phi/core/kernel_factory.h"

namespace skiff::framework {
namespace {

using phi::KernelFactory;
using phi::TensorType;

std::vector<TensorType> InputTypes(const Node& node) {
  std::vector<TensorType> types;
  types.reserve(node.inputs.size());
  for (const Values& slot : node.inputs) {
    // A list that mixes types counts as the rarer one, whose kernel may take both.
    TensorType& type = types.emplace_back(TensorType::kAny);
    for (const Value* value : slot) type = std::max(type, value->meta.type());
  }
  return types;
}

// A kernel casts its arguments down from MetaTensor unchecked, so this must hold for each of them.
void CheckVariableTypes(const std::vector<Values>& slots,
                        const std::vector<phi::TensorArgDef>& defs) {
  for (size_t i = 0; i < slots.size(); ++i) {
    for (const Value* value : slots[i]) {
      PADDLE_ENFORCE(defs[i].type == TensorType::kAny || defs[i].type == value->meta.type(),
                     errors::InvalidArgument("%s is a %s where the kernel takes a %s", value->name,
                                             value->meta.type(), defs[i].type));
    }
  }
}

}  // namespace

phi::KernelKey ExpectedKey(const Node& node, phi::Place place) {
  PADDLE_ENFORCE_NOT_NULL(node.op->with_kernel(),
                          errors::Unimplemented("operator %s cannot run", node.type()));
  OperatorCall call = node.BindMeta();
  return node.Explained([&] {
    return node.op->with_kernel()->GetExpectedKernelType({&call, place});
  });
}

const phi::Kernel* KernelOn(const Node& node, phi::Place place) {
  const phi::KernelKey key = ExpectedKey(node, place);
  if (key.backend() != place.backend()) return nullptr;
  return KernelFactory::Instance().FindKernel(node.proto().kernel_name, key, InputTypes(node));
}

const phi::Kernel& CheckedKernel(const Node& node, phi::KernelKey key) {
  return *node.Explained([&] {
    const phi::Kernel& kernel =
        KernelFactory::Instance().SelectKernel(node.proto().kernel_name, key, InputTypes(node));
    CheckKernelSignature(node.proto(), kernel);
    CheckVariableTypes(node.inputs, kernel.inputs());
    CheckVariableTypes(node.outputs, kernel.outputs());
    return &kernel;
  });
}

bool MayReplaceWith(const Graph& graph, const Node& node, std::string_view type) {
  if (graph.device.is_host() || node.host_only) return true;
  const std::string& kernel_name = OpInfoMap::Instance().Get(type).proto.kernel_name;
  return KernelFactory::Instance().FindKernel(kernel_name,
                                              {phi::DataType::FLOAT32, graph.device}) ||
         (graph.may_fall_back && !HasKernelOn(node, graph.device));
}

}  // namespace skiff::framework
