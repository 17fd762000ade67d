// A prepared program as its users can see it.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "skiff/phi/core/dense_tensor.h"
#include "skiff/phi/core/kernel.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// Where a plan spans places, work on different lanes may overlap.
enum class Lane { kHost, kDevice, kCopyIn, kCopyOut, kSend, kReceive, kCollective };
inline constexpr int kLanes = 7;

struct StepInfo {
  std::string type;  // The operator.
  phi::KernelKey key = {};
  // The program's names. A variable's later versions, and transformed copies, add "@" and a suffix.
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
  int depth = 0;  // Blocks around it; the steps of a block follow the operator that owns it.

  phi::Place place = {};                       // Where it runs, or where it copies to.
  std::optional<phi::Place> copied_from = {};  // Only for a copy.
  std::string why_on_host = {};                // Only if a device was chosen.
  int actor = 0;                               // The number of its region, as errors give it.
  Lane lane = Lane::kHost;
  std::string explanation = {};  // Why it has this key, or why this transform is needed.
};

// Is shown each dense tensor that a step has just written, on the host, in the step's layout, with
// its name as in StepInfo. Passes keep the name of whatever they leave. The tensor is valid during
// the call.
using Observer = std::function<void(const std::string& name, const phi::DenseTensor& tensor)>;

// A piece of a run that has just ended.
struct StepEvent {
  // kReshape is that of a whole region, shape arithmetic included. It has times and nothing more.
  enum class Phase { kRun, kReshape };

  Phase phase = Phase::kRun;
  int step = 0;  // Its index among the StepInfos; for kReshape, that of the region's first.
  std::chrono::steady_clock::time_point start = {};
  std::chrono::steady_clock::duration duration = {};
  // The kernel's arguments, in order, with this run's sizes.
  std::vector<phi::MetaTensor> inputs = {};
  std::vector<phi::MetaTensor> outputs = {};
  double flops = 0;  // As the operator's maker counts them.
  double bytes = 0;  // Of each dense argument, whole and once, unless only its dims are read.
};

// Is told of each step that runs, as often as it does, on the thread that called Run. Views, steps
// with empty results and control-flow operators run no kernel, and have no event. The lanes take
// turns, and a device is waited for after each step.
using Profiler = std::function<void(const StepEvent&)>;

}  // namespace skiff::framework
#pragma GCC visibility pop
