#pragma once

#include <deque>
#include <vector>

#include "skiff/framework/executor/arena_layout.h"
#include "skiff/framework/executor/step.h"
#include "skiff/framework/executor/workspace.h"

namespace skiff::framework {

// Reshapes and runs the steps of one region. It remembers one set of shapes, the last.
class RegionRunner {
 public:
  RegionRunner(const Region& region, Workspace* workspace);

  void Run();

 private:
  // An input as it was at the last Reshape.
  struct Seen {
    const phi::MetaTensor* tensor;
    phi::MetaTensor meta = phi::MetaTensor();
  };
  struct SeenElements {
    const phi::DenseTensor* tensor;
    std::vector<std::byte> bytes = {};
  };

  bool IsCurrent() const;
  void Reshape();
  void PlaceOutputs();
  void BindOutsideArena();
  void RunWatched();
  void ShowOutputs(const Step& step);

  const Region& region_;
  Workspace* workspace_;
  const phi::DeviceContext& dev_ctx_;
  Arena& arena_;
  std::deque<Step> steps_;
  std::vector<const Step*> to_run_;  // Without shape arithmetic, views and empty results.

  bool reshaped_ = false;
  int arena_generation_ = 0;
  OutsideArena outside_;
  std::vector<Seen> inputs_;
  std::vector<SeenElements> shape_inputs_;
};

}  // namespace skiff::framework
