#pragma once

#include <memory>
#include <vector>

#include "skiff/framework/executor/workspace.h"

namespace skiff::framework {

class ActorSystem;

// Runs a block's regions, and lets its control-flow operators run theirs. Everything is
// bound once, so a loop's next iteration costs no more than a model's next run.
class BlockRunner {
 public:
  // Without `actors`, the regions run in order on the calling thread.
  BlockRunner(const Block& block, const std::vector<Region>& regions, Workspace* workspace,
              ActorSystem* actors);
  ~BlockRunner();

  void Run();

 private:
  class ControlFlow;
  struct Part;

  const Block& block_;
  const std::vector<Region>& regions_;
  Workspace* workspace_;
  ActorSystem* actors_;
  std::vector<Part> parts_;
};

}  // namespace skiff::framework
