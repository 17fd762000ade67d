#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "skiff/framework/executor/block_runner.h"
#include "skiff/phi/core/interruption.h"

namespace skiff::framework {

// One user of a plan. Both Executor and Predictor are thin layers over it.
class Runner {
 public:
  // The plan's states live in `scope`, which must outlive the runner.
  Runner(std::shared_ptr<const Plan> plan, Scope* scope, int threads);
  ~Runner();

  const Plan& plan() const { return *plan_; }
  // These stay where they are, whatever the shapes.
  phi::DenseTensor* feed(size_t index) { return workspace_.Dense(plan_->graph.feeds[index]); }
  phi::DenseTensor* fetch(size_t index) { return workspace_.Dense(plan_->graph.fetches[index]); }
  const phi::MetaTensor& fetch_of_any_type(size_t index) {
    return *workspace_.Tensor(plan_->graph.fetches[index]);
  }
  void SetSeed(uint64_t seed) { workspace_.SetSeed(seed); }
  void SetObserver(Observer observer) { workspace_.observer = std::move(observer); }
  void SetProfiler(Profiler profiler);

  void Run();
  // From any thread. Returns whether there was a run to end.
  bool Cancel() { return interruption_.Cancel(); }

 private:
  Workspace* AdoptStates(Scope* scope);
  void RunChecked();

  std::shared_ptr<const Plan> plan_;
  Workspace workspace_;
  std::vector<phi::DenseTensor*> states_;
  std::unique_ptr<ActorSystem> actors_;  // Only if the plan spans places.
  BlockRunner main_;
  std::atomic<bool> running_ = false;
  phi::Interruption interruption_{plan_->timeout};
};

}  // namespace skiff::framework
