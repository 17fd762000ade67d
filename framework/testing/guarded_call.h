#pragma once

#include <deque>
#include <map>
#include <memory>

#include "skiff/framework/executor/step.h"
#include "skiff/framework/testing/guarded_memory.h"

namespace skiff::testing {

// A kernel threw on arguments that its InferMeta had accepted.
class KernelRefusal : public phi::EnforceNotMet {
 public:
  KernelRefusal(const EnforceNotMet& error, phi::KernelKey key) : EnforceNotMet(error), key_(key) {}
  phi::KernelKey key() const { return key_; }

 private:
  phi::KernelKey key_;
};

// The error may mean no more than that the operator lacks a dtype: it is no Fault, and does not
// come from a kernel that is registered for that very dtype.
bool MayLackDtype(const phi::EnforceNotMet& error);

// One call of a node's kernel, in which its dense inputs and outputs, and all host memory that it
// takes for itself, lie between guards.
class GuardedCall {
 public:
  // What surrounds the inputs, and what fills and surrounds the rest. They differ, so that a copy
  // that runs on from one guard into another shows.
  struct Poison {
    std::byte inputs;
    std::byte outputs;
  };
  // A promise of the maker, on which the call relies as the executor may.
  enum class Promise { kNone, kMayOverwrite, kReadsOnlyMeta };

  // Runs it to its end, and throws a Fault for whatever one call can show.
  GuardedCall(const framework::Node& node, const framework::TensorOf& input_of,
              const phi::DeviceContext& dev_ctx, Poison poison, Promise promise);

  // False if the promise made no difference to the call.
  bool relied_on_promise() const { return relied_on_promise_; }
  const phi::DenseTensor& Output(const framework::Value* value) const { return tensors_.at(value); }

 private:
  struct Block {
    GuardedMemory memory;
    const framework::Value* value;  // Null for what the kernel allocated.
    bool must_keep_contents;
  };

  void PlaceInput(const framework::Value* value, const phi::DenseTensor& source);
  void PlaceOutput(const framework::SlotDef& slot, const framework::Value* value);
  Block* Overwritable(const framework::SlotDef& slot, const phi::DenseTensor& output);
  void Run(const framework::Step& step, const phi::DeviceContext& dev_ctx);
  void CheckOutput(const framework::SlotDef& slot, const framework::Value* value,
                   const phi::MetaTensor& inferred);
  void CheckGuards(const Block& block) const;
  void CheckInput(const Block& block, const phi::DenseTensor& source) const;

  const framework::Node& node_;
  std::string kernel_;  // For messages.
  Poison poison_;
  Promise promise_;
  bool relied_on_promise_ = false;
  std::map<const framework::Value*, phi::DenseTensor> tensors_;
  std::deque<Block> blocks_;
};

// "the kernel relu (CPU, ALL_LAYOUT, float32) at relu.cc:12".
std::string DescribeKernel(const phi::Kernel& kernel);

}  // namespace skiff::testing
