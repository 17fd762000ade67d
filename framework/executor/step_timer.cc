#include "skiff/framework/executor/step_timer.h"

namespace skiff::framework {
namespace {

// Arrays and SelectedRows count for nothing: their dims do not tell what they hold.
double Elements(const phi::MetaTensor& tensor) {
  const bool is_dense =
      tensor.type() == phi::TensorType::kDense && tensor.dtype() != phi::DataType::UNDEFINED;
  return is_dense ? static_cast<double>(tensor.numel()) : 0;
}

double Bytes(const phi::MetaTensor& tensor) {
  const double elements = Elements(tensor);
  return elements > 0 ? elements * static_cast<double>(phi::SizeOf(tensor.dtype())) : 0;
}

}  // namespace

StepTimer::StepTimer(const Plan& plan, Profiler profiler) : profiler_(std::move(profiler)) {
  ForEachStep(plan, [this](const Node& node, const Region& /*region*/, int /*depth*/) {
    indices_.emplace(&node, static_cast<int>(indices_.size()));
  });
}

void StepTimer::Run(const Step& step, const phi::DeviceContext& dev_ctx) {
  Begin(StepEvent::Phase::kRun, step.node());
  step.Run(dev_ctx);
  dev_ctx.Wait();
  End();
  // Only now, since some outputs get their sizes from the kernel. The context only reads the call.
  Describe(const_cast<OperatorCall*>(&step.call()));
  profiler_(event_);
}

void StepTimer::Reshape(const Region& region, const std::function<void()>& reshape) {
  Begin(StepEvent::Phase::kReshape, *region.steps.front().node);
  reshape();
  End();
  profiler_(event_);
}

void StepTimer::Begin(StepEvent::Phase phase, const Node& node) {
  event_.phase = phase;
  event_.step = indices_.at(&node);
  event_.inputs.clear();
  event_.outputs.clear();
  event_.flops = event_.bytes = 0;
  event_.start = std::chrono::steady_clock::now();
}

void StepTimer::Describe(OperatorCall* call) {
  const OpProto& proto = *call->proto;
  for (size_t slot = 0; slot < call->inputs.size(); ++slot) {
    for (const phi::MetaTensor* input : call->inputs[slot]) {
      event_.inputs.push_back(*input);
      if (!proto.inputs[slot].meta_only) event_.bytes += Bytes(*input);
    }
  }
  for (const auto& slot : call->outputs) {
    for (const phi::MetaTensor* output : slot) {
      event_.outputs.push_back(*output);
      event_.bytes += Bytes(*output);
      event_.flops += Elements(*output);
    }
  }
  if (proto.count_flops != nullptr) event_.flops = proto.count_flops(OperatorContext(call));
}

}  // namespace skiff::framework
