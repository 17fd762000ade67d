#pragma once

#include <array>
#include <memory>
#include <vector>

#include "skiff/framework/executor/plan.h"
#include "skiff/framework/executor/step_timer.h"
#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/core/memory_account.h"

namespace skiff::framework {

// The regions of a lane run one after another, and keep nothing in the arena between runs, so they
// all share it. It only grows, and then it moves.
class Arena {
 public:
  std::byte* Reserve(phi::Allocator& allocator, size_t bytes);
  void Release();
  // Changes whenever it has moved.
  int generation() const { return generation_; }
  std::span<const std::byte> bytes() const { return {memory_.bytes(), size_}; }

 private:
  phi::DenseTensor memory_;
  size_t size_ = 0;
  int generation_ = 0;
};

// All that one user of a plan changes: a tensor for each value, and for each lane an arena and a
// context with its threads or stream and its scratch.
class Workspace {
 public:
  Workspace(const Plan& plan, int threads);

  const Plan& plan() const { return plan_; }
  const phi::CPUContext& host_ctx() const { return host_ctx_; }
  // Off the host's lane it is of the plan's device, and is made on first use.
  const phi::DeviceContext& dev_ctx(Lane lane);
  // The same, except that a region which communicates may be on the host whatever the device.
  const phi::DeviceContext& dev_ctx(const Region& region);
  // Of every lane's generator.
  void SetSeed(uint64_t seed);
  Arena& arena(Lane lane) { return arenas_[static_cast<int>(lane)]; }

  // Made on first use. A constant's is the plan's own, and must not be written.
  phi::MetaTensor* Tensor(const Value* value);
  phi::DenseTensor* Dense(const Value* value) {
    return static_cast<phi::DenseTensor*>(Tensor(value));
  }
  // Makes a tensor of a Scope stand for the value. Only before any other use of it.
  void Adopt(const Value* value, phi::DenseTensor* tensor) { tensors_[value->id] = tensor; }

  // Counts what the outputs hold outside any allocator: a LoD, and a list of rows or elements.
  void ClaimLists(const Node& node);
  void ClaimLists(const Value* value);
  // Of all tensors but feeds and states, and all scratch. Every region must then reshape.
  void ReleaseMemory() noexcept;

  bool is_watched() const { return observer || timer || plan_.check_nan; }
  Observer observer;
  std::unique_ptr<StepTimer> timer;

 private:
  const Plan& plan_;
  phi::CPUContext host_ctx_;
  std::array<std::unique_ptr<phi::DeviceContext>, kLanes> contexts_;
  std::array<std::unique_ptr<phi::CPUContext>, kLanes> host_contexts_;
  std::array<Arena, kLanes> arenas_;
  std::vector<phi::MetaTensor*> tensors_;  // By value id.
  std::vector<std::unique_ptr<phi::MetaTensor>> owned_;
  std::vector<phi::MemoryClaim> claims_;  // By value id.
  std::vector<bool> is_working_;          // The same: whether ReleaseMemory frees it.
};

}  // namespace skiff::framework
