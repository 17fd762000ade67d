#pragma once

#include <memory>
#include <vector>

#include "skiff/framework/executor/plan.h"
#include "skiff/phi/backends/cpu/cpu_context.h"

namespace skiff::framework {

// All that one user of a plan changes: a tensor for each value, the arena, threads and scratch.
class Workspace {
 public:
  Workspace(const Plan& plan, int threads);

  const Plan& plan() const { return plan_; }
  const phi::CPUContext& dev_ctx() const { return dev_ctx_; }

  // Made on first use. A constant's is the plan's own, and must not be written.
  phi::MetaTensor* Tensor(const Value* value);
  phi::DenseTensor* Dense(const Value* value) {
    return static_cast<phi::DenseTensor*>(Tensor(value));
  }
  // Makes a tensor of a Scope stand for the value. Only before any other use of it.
  void Adopt(const Value* value, phi::DenseTensor* tensor) { tensors_[value->id] = tensor; }

  // Regions run one after another, and keep nothing in the arena between runs, so they all share
  // it. It only grows, and then it moves.
  std::byte* ReserveArena(size_t bytes) { return arena_.Reserve(dev_ctx_.allocator(), bytes); }
  const std::byte* arena() const { return arena_.bytes(); }

  Observer observer;

 private:
  const Plan& plan_;
  phi::CPUContext dev_ctx_;
  std::vector<phi::MetaTensor*> tensors_;  // By value id.
  std::vector<std::unique_ptr<phi::MetaTensor>> owned_;
  phi::DenseTensor arena_;
};

}  // namespace skiff::framework
