#pragma once

#include <memory>
#include <vector>

#include "skiff/framework/executor/workspace.h"

namespace skiff::framework {

// Runs a block's regions in order, and lets its control-flow operators run theirs. Everything is
// bound once, so a loop's next iteration costs no more than a model's next run.
class BlockRunner {
 public:
  BlockRunner(const Block& block, const std::vector<Region>& regions, Workspace* workspace);
  ~BlockRunner();

  void Run();

 private:
  class ControlFlow;
  struct Part;

  const Block& block_;
  Workspace* workspace_;
  std::vector<Part> parts_;
};

}  // namespace skiff::framework
