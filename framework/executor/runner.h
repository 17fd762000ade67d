#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "skiff/framework/executor/block_runner.h"
#include "skiff/framework/executor/turns.h"
#include "skiff/phi/core/budget.h"

namespace skiff::framework {

// One user of a plan. Both Executor and Predictor are thin layers over it.
class Runner {
 public:
  // Whoever changes a feed holds one, and whoever reads a feed or a fetch holds at least a share.
  using Turn = std::lock_guard<Turns>;

  // The plan's states live in `scope`, which must outlive the runner.
  Runner(std::shared_ptr<const Plan> plan, Scope* scope, int threads);
  ~Runner();

  const Plan& plan() const { return *plan_; }
  Turns& turns() { return turns_; }
  const phi::Budget& budget() const { return budget_; }
  // These stay where they are, whatever the shapes.
  phi::DenseTensor* feed(size_t index) { return workspace_.Dense(plan_->graph.feeds[index]); }
  phi::DenseTensor* fetch(size_t index) { return workspace_.Dense(plan_->graph.fetches[index]); }
  const phi::MetaTensor& fetch_of_any_type(size_t index) {
    return *workspace_.Tensor(plan_->graph.fetches[index]);
  }
  void SetSeed(uint64_t seed);
  void SetObserver(Observer observer);
  void SetProfiler(Profiler profiler);

  // If it fails after its feeds were accepted, it gives back all memory but theirs.
  void Run(const Turn& turn);
  void Run() { Run(Turn(turns_)); }
  // From any thread. Returns whether there was a run to end.
  bool Cancel() { return budget_.Cancel(); }
  // Frees all that the next run can make again, the fetches included.
  void ReleaseMemory(const Turn& turn);
  // Whether it has done so since the last run that succeeded.
  bool has_released_memory() const { return has_released_memory_; }

 private:
  Workspace* AdoptStates(Scope* scope);
  void CheckFeedsAndStates();
  void RunAccepted();

  std::shared_ptr<const Plan> plan_;
  Workspace workspace_;
  std::vector<phi::DenseTensor*> states_;
  std::unique_ptr<ActorSystem> actors_;  // Only if the plan spans places.
  BlockRunner main_;
  phi::Budget budget_;
  Turns turns_;
  bool has_released_memory_ = false;
};

}  // namespace skiff::framework
