#include "skiff/framework/executor/step.h"

#include <algorithm>
#include <typeinfo>

#include "skiff/framework/graph/static_inference.h"
#include "skiff/framework/registry/signature.h"
#include "skiff/phi/core/selected_rows.h"
#include "skiff/phi/core/tensor_array.h"

namespace skiff::framework {
namespace {

bool IsUnset(const phi::MetaTensor& tensor) {
  return tensor.type() == phi::TensorType::kDense && tensor.dtype() == phi::DataType::UNDEFINED;
}

void CheckInput(const SlotDef& slot, const phi::MetaTensor& input, const Value& planned,
                const phi::Kernel& kernel) {
  if (IsUnset(input)) {
    PADDLE_ENFORCE(
        slot.may_be_unset,
        errors::PreconditionNotMet("input %s comes from a block that has not run", slot.name));
    return;
  }
  // What comes out of a branch, a loop or an array may not be what the program declared.
  const phi::DataType dtype = kernel.key().dtype();
  PADDLE_ENFORCE(
      dtype == phi::DataType::ALL_DTYPE || planned.meta.dtype() != dtype || input.dtype() == dtype,
      errors::InvalidArgument("input %s is %s, but its kernel was chosen for %s", slot.name,
                              input.dtype(), dtype));
}

}  // namespace

Step::Step(const Node& node, const TensorOf& tensor_of)
    : function_(*node.function),
      node_(node),
      op_(*node.op->with_kernel()),
      call_(node.Bind(tensor_of)),
      attr_tensors_(node.attr_tensors.size()),
      data_dependent_(node.HasDataDependentShape()),
      sizes_outputs_(data_dependent_ || !std::ranges::all_of(node.Writes(), &Value::is_dense)) {
  // The default InferShape would look the function up by name each time.
  if (node.op->infer_shape_functor || typeid(op_) == typeid(OperatorWithKernel)) {
    infer_meta_ = CheckedInferMeta(*node.op);
  }
  for (size_t i = 0; i < attr_tensors_.size(); ++i) {
    for (const Value* value : node.attr_tensors[i]) {
      attr_tensors_[i].push_back(static_cast<const phi::DenseTensor*>(tensor_of(value)));
    }
  }
}

void Step::Reshape(const phi::DeviceContext& dev_ctx) {
  try {
    phi::CheckInterruption();
    ReadAttributes();
    InferShape();
    Plan(dev_ctx);
  } catch (...) {
    PADDLE_THROW(phi::CaughtError(node_.Describe(call_)));
  }
}

void Step::ReadAttributes() {
  for (size_t i = 0; i < attr_tensors_.size(); ++i) {
    if (attr_tensors_[i].empty()) continue;
    std::vector<phi::Scalar> elements;
    for (const phi::DenseTensor* tensor : attr_tensors_[i]) {
      PADDLE_ENFORCE(!IsUnset(*tensor),
                     errors::PreconditionNotMet("attribute %s comes from a block that has not run",
                                                node_.proto().attrs[i].name));
      AppendElements(*tensor, &elements);
    }
    call_.attrs[i] = node_.proto().attrs[i].Decode(std::move(elements));
  }
}

void Step::InferShape() {
  const OpProto& proto = node_.proto();
  for (size_t i = 0; i < call_.inputs.size(); ++i) {
    for (size_t j = 0; j < call_.inputs[i].size(); ++j) {
      CheckInput(proto.inputs[i], *call_.inputs[i][j], *node_.inputs[i][j], *node_.kernel);
    }
  }
  for (size_t i = 0; i < call_.outputs.size(); ++i) {
    for (size_t j = 0; j < call_.outputs[i].size(); ++j) {
      call_.outputs[i][j]->set_dtype(node_.outputs[i][j]->meta.dtype());
      call_.outputs[i][j]->set_lod({});
    }
  }

  call_.Encode(&config_, &meta_arguments_);
  InferShapeContext context(&call_, config_, meta_arguments_.data());
  infer_meta_ != nullptr ? context.CallInferMeta(*infer_meta_) : op_.InferShape(&context);

  has_work_ = proto.has_side_effects || data_dependent_;
  for (const auto& slot : call_.outputs) {
    for (phi::MetaTensor* output : slot) {
      output->set_rank_known(true);
      const bool dense = output->type() == phi::TensorType::kDense;
      PADDLE_ENFORCE(!dense || data_dependent_ || output->dims().IsKnown(),
                     errors::InvalidArgument("an output would have the shape %s", output->dims()));
      has_work_ = has_work_ || !dense || output->numel() != 0;
    }
  }
}

void Step::Plan(const phi::DeviceContext& dev_ctx) {
  run_arguments_ = meta_arguments_;
  const phi::Function& planner = node_.kernel->planner();
  if (!planner || node_.function != &node_.kernel->function() || !has_work_) return;
  run_arguments_.back() = &plan_;
  planner(&dev_ctx, run_arguments_.data());
  const auto attributes = run_arguments_.begin() + std::ssize(call_.inputs);
  run_arguments_.insert(run_arguments_.erase(attributes, attributes + std::ssize(call_.attrs)),
                        plan_.get());
}

void RunToEnd(const phi::DeviceContext& dev_ctx, const std::function<void()>& queue) {
  try {
    queue();
  } catch (...) {
    dev_ctx.Wait();  // If this throws too, its failure was the earlier one.
    throw;
  }
  dev_ctx.Wait();
}

std::unique_ptr<phi::MetaTensor> NewTensorFor(const Value& value) {
  std::unique_ptr<phi::MetaTensor> tensor;
  switch (value.meta.type()) {
    case phi::TensorType::kSelectedRows:
      tensor = std::make_unique<phi::SelectedRows>();
      break;
    case phi::TensorType::kTensorArray:
      tensor = std::make_unique<phi::TensorArray>();
      tensor->set_dtype(value.meta.dtype());
      break;
    default:
      tensor = std::make_unique<phi::DenseTensor>();
  }
  tensor->set_layout(value.meta.layout());
  return tensor;
}

}  // namespace skiff::framework
