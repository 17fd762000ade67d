#pragma once

#include <chrono>
#include <unordered_map>

#include "skiff/framework/executor/plan.h"
#include "skiff/framework/executor/step.h"

namespace skiff::framework {

// Turns a plan's steps into the events of a Profiler. All its own work is outside their times.
class StepTimer {
 public:
  StepTimer(const Plan& plan, Profiler profiler);

  // Runs the step to its end.
  void Run(const Step& step, const phi::DeviceContext& dev_ctx);
  void Reshape(const Region& region, const std::function<void()>& reshape);

 private:
  void Begin(StepEvent::Phase phase, const Node& node);
  void End() { event_.duration = std::chrono::steady_clock::now() - event_.start; }
  void Describe(OperatorCall* call);

  Profiler profiler_;
  std::unordered_map<const Node*, int> indices_;
  StepEvent event_;  // Reused, so as not to allocate between steps.
};

}  // namespace skiff::framework
