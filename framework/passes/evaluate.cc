#include "skiff/framework/passes/evaluate.h"

#include "skiff/framework/executor/step.h"

namespace skiff::framework {

void Evaluate(const phi::DeviceContext& dev_ctx, Node* node, Graph* graph) {
  const Values outputs = node->Writes();
  for (Value* output : outputs) output->constant.set_layout(output->meta.layout());
  // A kernel writes only to its outputs.
  Step step(*node, [](const Value* value) { return &const_cast<Value*>(value)->constant; });
  step.Reshape(dev_ctx);
  RunToEnd(dev_ctx, [&] {
    if (step.has_work()) step.Run(dev_ctx);
  });
  for (Value* output : outputs) {
    if (output->constant.numel() == 0) output->constant.Reserve(GetAllocator(output->place), 0);
    output->meta = output->constant;
  }
  graph->Erase(node);
}

}  // namespace skiff::framework
