#pragma once

#include <deque>
#include <vector>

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
    const phi::DenseTensor* tensor;
    phi::MetaTensor meta = phi::MetaTensor();
    const std::byte* memory = nullptr;  // Views point into it.
  };
  struct SeenElements {
    const phi::DenseTensor* tensor;
    std::vector<std::byte> bytes = {};
  };

  bool IsCurrent() const;
  void Reshape();
  void PlaceOutputs();
  void RunObserved();

  const Region& region_;
  Workspace* workspace_;
  std::deque<Step> steps_;
  std::vector<const Step*> to_run_;  // Without shape arithmetic, views and empty results.

  bool reshaped_ = false;
  const std::byte* arena_ = nullptr;
  std::vector<Seen> inputs_;
  std::vector<SeenElements> shape_inputs_;
};

}  // namespace skiff::framework
