#include "skiff/framework/executor/workspace.h"

#include "skiff/framework/executor/step.h"

namespace skiff::framework {

Workspace::Workspace(const Plan& plan, int threads)
    : plan_(plan), dev_ctx_(threads), tensors_(plan.graph.num_values()) {}

phi::MetaTensor* Workspace::Tensor(const Value* value) {
  phi::MetaTensor*& tensor = tensors_[value->id];
  if (tensor == nullptr) {
    tensor = value->is_constant() ? const_cast<phi::DenseTensor*>(&value->constant)
                                  : owned_.emplace_back(NewTensorFor(*value)).get();
  }
  return tensor;
}

}  // namespace skiff::framework
