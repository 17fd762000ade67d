#include "skiff/framework/testing/guarded_call.h"

#include <algorithm>

#include "skiff/framework/executor/elements.h"
#include "skiff/framework/testing/fault.h"
#include "skiff/phi/core/host_allocation_hook.h"
#include "skiff/phi/infermeta/common.h"

namespace skiff::testing {
namespace {

using framework::SlotDef;
using framework::Value;
using phi::DenseTensor;

bool AreAlike(const phi::MetaTensor& a, const phi::MetaTensor& b) {
  return a.dims() == b.dims() && a.dtype() == b.dtype() && a.layout() == b.layout();
}

}  // namespace

bool MayLackDtype(const phi::EnforceNotMet& error) {
  if (const auto* refusal = dynamic_cast<const KernelRefusal*>(&error)) {
    return refusal->key().dtype() == phi::DataType::ALL_DTYPE;
  }
  return dynamic_cast<const Fault*>(&error) == nullptr;
}

std::string DescribeKernel(const phi::Kernel& kernel) {
  return phi::Format("the kernel %s %s at %s", kernel.name(), kernel.key(),
                     kernel.function().source());
}

GuardedCall::GuardedCall(const framework::Node& node, const framework::TensorOf& input_of,
                         const phi::DeviceContext& dev_ctx, Poison poison, Promise promise)
    : node_(node), kernel_(DescribeKernel(*node.kernel)), poison_(poison), promise_(promise) {
  const auto source_of = [&](const Value* value) -> const DenseTensor& {
    return *static_cast<const DenseTensor*>(input_of(value));
  };
  for (const Value* value : node.Reads()) {
    // Only its packer knows how much memory a packed input has.
    const bool is_plain = value->is_dense() && value->meta.layout() != phi::DataLayout::PACKED;
    if (is_plain && !tensors_.contains(value)) PlaceInput(value, source_of(value));
  }
  for (const Value* value : node.Writes()) tensors_[value].set_layout(value->meta.layout());
  framework::Step step(node, [&](const Value* value) {
    return tensors_.contains(value) ? &tensors_.at(value) : input_of(value);
  });
  step.Reshape(dev_ctx);

  std::map<const Value*, phi::MetaTensor> inferred;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    for (const Value* value : node.outputs[i]) {
      inferred.emplace(value, tensors_.at(value));
      if (!step.has_data_dependent_shape()) PlaceOutput(node.proto().outputs[i], value);
    }
  }
  if (step.has_work()) Run(step, dev_ctx);

  for (size_t i = 0; i < node.outputs.size(); ++i) {
    for (const Value* value : node.outputs[i]) {
      CheckOutput(node.proto().outputs[i], value, inferred.at(value));
    }
  }
  for (const Block& block : blocks_) {
    CheckGuards(block);
    if (block.must_keep_contents) CheckInput(block, source_of(block.value));
  }
}

void GuardedCall::PlaceInput(const Value* value, const DenseTensor& source) {
  const bool is_withheld =
      promise_ == Promise::kReadsOnlyMeta && std::ranges::count(node_.ElementReads(), value) == 0;
  relied_on_promise_ = relied_on_promise_ || is_withheld;
  const DenseTensor contents = OnHostOrCopied(source);
  blocks_.push_back(
      {{source.place(), source.nbytes(), poison_.inputs, is_withheld ? nullptr : contents.bytes()},
       value,
       !is_withheld});
  blocks_.back().memory.LendTo(&(tensors_[value] = source));
}

void GuardedCall::PlaceOutput(const SlotDef& slot, const Value* value) {
  DenseTensor& output = tensors_.at(value);
  if (Block* input = Overwritable(slot, output)) {
    input->must_keep_contents = false;
    relied_on_promise_ = true;
    return input->memory.LendTo(&output);
  }
  blocks_.push_back({{value->place, output.nbytes(), poison_.outputs}, value, false});
  blocks_.back().memory.LendTo(&output);
}

GuardedCall::Block* GuardedCall::Overwritable(const SlotDef& slot, const DenseTensor& output) {
  if (promise_ != Promise::kMayOverwrite || slot.overwrites.empty()) return nullptr;
  const Value* input = node_.Input(slot.overwrites);
  const auto block = std::ranges::find(blocks_, input, &Block::value);
  const bool suits = block != blocks_.end() && block->must_keep_contents &&
                     AreAlike(tensors_.at(input), output) && input->place == node_.place &&
                     std::ranges::count(node_.ElementReads(), input) == 1;
  return suits ? &*block : nullptr;
}

void GuardedCall::Run(const framework::Step& step, const phi::DeviceContext& dev_ctx) {
  const phi::HostAllocationHook hook([this](size_t bytes) {
    blocks_.push_back({{phi::CPUPlace(), bytes, poison_.outputs}, nullptr, false});
    return blocks_.back().memory.Share();
  });
  try {
    framework::RunToEnd(dev_ctx, [&] { step.Run(dev_ctx); });
  } catch (const phi::EnforceNotMet& error) {
    // That category is no verdict on the arguments: the kernel has broken a rule of its own.
    PADDLE_ENFORCE_NE(error.code(), phi::ErrorCode::kPreconditionNotMet,
                      Fault(Check::kInferMeta, "%s", error.message()));
    PADDLE_THROW(KernelRefusal(error, node_.kernel->key()));
  }
}

void GuardedCall::CheckOutput(const SlotDef& slot, const Value* value,
                              const phi::MetaTensor& inferred) {
  DenseTensor& output = tensors_.at(value);
  const bool is_open = inferred.dims() == phi::DDim::Filled(inferred.rank(), phi::kUnknownDim) &&
                       inferred.rank() > 0;
  const bool agrees = node_.HasDataDependentShape()
                          ? output.dtype() == inferred.dtype() && output.dims().IsKnown() &&
                                (is_open || phi::MayEqual(output.dims(), inferred.dims()))
                          : AreAlike(output, inferred);
  PADDLE_ENFORCE(agrees, Fault(Check::kInferMeta, "InferMeta makes %s %s, but %s leaves it %s",
                               value->name, inferred, kernel_, output));
  if (output.numel() == 0) output.Reserve(GetAllocator(value->place), 0);
  PADDLE_ENFORCE(output.HasMemoryForDims(),
                 Fault(Check::kWritten, "%s makes %s %s, and does not allocate it", kernel_,
                       value->name, output));
  PADDLE_ENFORCE(slot.rank < 0 || slot.rank == output.rank(),
                 Fault(Check::kPromises, "%s is OfRank(%d), but %s makes it %s", slot.name,
                       slot.rank, kernel_, output));
  for (const Block& block : blocks_) {
    PADDLE_ENFORCE(
        !block.must_keep_contents || output.numel() == 0 || !block.memory.Contains(output),
        Fault(Check::kWritten,
              "%s points %s at the memory of its input %s, which may be "
              "reused at once; it must copy",
              kernel_, value->name, block.value->name));
  }
}

void GuardedCall::CheckGuards(const Block& block) const {
  const std::optional<int64_t> byte = block.memory.FindDamage();
  if (!byte) return;
  const char* side = *byte < 0 ? "before the start" : "beyond the end";
  const Value* value = block.value;
  for (const Value* output : node_.Writes()) {
    if (tensors_.at(output).bytes() == block.memory.data()) value = output;
  }
  PADDLE_ENFORCE_NOT_NULL(
      value, Fault(Check::kGuards, "%s writes %s of %d bytes that it allocated, at byte %d",
                   kernel_, side, block.memory.size(), *byte));
  const DenseTensor& tensor = tensors_.at(value);
  const auto width = static_cast<int64_t>(tensor.element_size());
  PADDLE_THROW(Fault(Check::kGuards, "%s writes %s of %s %s, at element %d of %d", kernel_, side,
                     value->name, tensor, (*byte < 0 ? *byte - width + 1 : *byte) / width,
                     tensor.numel()));
}

void GuardedCall::CheckInput(const Block& block, const DenseTensor& source) const {
  const DenseTensor& input = tensors_.at(block.value);
  PADDLE_ENFORCE(
      AreAlike(input, source) && input.bytes() == block.memory.data(),
      Fault(Check::kInputs, "%s resizes or replaces its input %s", kernel_, block.value->name));
  const DenseTensor now = OnHostOrCopied(input);
  const DenseTensor before = OnHostOrCopied(source);
  if (HaveSameBytes(now, before)) return;
  PADDLE_THROW(Fault(Check::kInputs, "%s changes its input %s: %s", kernel_, block.value->name,
                     framework::Difference(now, before, 0)));
}

}  // namespace skiff::testing
