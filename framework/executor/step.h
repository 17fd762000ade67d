#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "skiff/framework/graph/graph.h"
#include "skiff/phi/common/caught_error.h"
#include "skiff/phi/core/budget.h"
#include "skiff/phi/core/device_context.h"

namespace skiff::framework {

using TensorOf = std::function<phi::MetaTensor*(const Value*)>;

// A node whose kernel is chosen, bound to the tensors that it works on.
class Step {
 public:
  Step(const Node& node, const TensorOf& tensor_of);
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;

  // Reads attributes from their tensors, then runs InferShape and the kernel's planner. Outputs
  // have their dims after this, but no memory.
  void Reshape(const phi::DeviceContext& dev_ctx);

  void Run(const phi::DeviceContext& dev_ctx) const {
    try {
      phi::CheckInterruption();
      function_(&dev_ctx, run_arguments_.data());
    } catch (...) {
      PADDLE_THROW(phi::CaughtError(node_.Describe(call_)));
    }
  }

  const Node& node() const { return node_; }
  const OperatorCall& call() const { return call_; }
  bool has_data_dependent_shape() const { return data_dependent_; }
  // Whether running it may change the size of an output: one that is so, or is not dense.
  bool sizes_outputs() const { return sizes_outputs_; }
  // False after a Reshape that left every output empty: there is then nothing to run.
  bool has_work() const { return has_work_; }

 private:
  void ReadAttributes();
  void InferShape();
  void Plan(const phi::DeviceContext& dev_ctx);

  phi::Function function_;
  std::vector<void*> run_arguments_;

  const Node& node_;
  const OperatorWithKernel& op_;
  // Null if the operator has an InferShape of its own.
  const phi::Function* infer_meta_ = nullptr;
  OperatorCall call_;
  std::vector<std::vector<const phi::DenseTensor*>> attr_tensors_;
  bool data_dependent_;
  bool sizes_outputs_;
  std::vector<void*> meta_arguments_;
  phi::MetaConfig config_;
  std::shared_ptr<void> plan_;
  bool has_work_ = true;
};

// Calls `queue`, and returns or throws only when all that it queued on the context has ended, so
// that the memory can be freed either way.
void RunToEnd(const phi::DeviceContext& dev_ctx, const std::function<void()>& queue);

// An unset tensor of the value's type and layout.
std::unique_ptr<phi::MetaTensor> NewTensorFor(const Value& value);

}  // namespace skiff::framework
