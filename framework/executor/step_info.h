// A prepared program as its users can see it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "skiff/phi/core/dense_tensor.h"
#include "skiff/phi/core/kernel.h"

namespace skiff::framework {

// Where a plan spans places, work on different lanes may overlap.
enum class Lane { kHost, kDevice, kCopyIn, kCopyOut };
inline constexpr int kLanes = 4;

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
};

// Is shown each dense tensor that a step has just written, on the host, in the step's layout, with
// its name as in StepInfo. Passes keep the name of whatever they leave. The tensor is valid during
// the call.
using Observer = std::function<void(const std::string& name, const phi::DenseTensor& tensor)>;

}  // namespace skiff::framework
