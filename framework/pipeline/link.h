#pragma once

#include <deque>
#include <string>
#include <vector>

#include "skiff/framework/executor/step.h"
#include "skiff/phi/backends/cpu/cpu_context.h"

namespace skiff::framework {

// A value that enters or leaves a stage.
struct Port {
  std::string name;
  phi::DataType dtype;
  phi::DenseTensor* tensor;
};

// One end of the join between two stages: a p_send or a p_recv for each port. They work on the
// ports' own tensors and on the calling thread, so nothing is copied and no thread is woken.
// A tensor travels in its own layout, which the ports at both ends must have.
class Link {
 public:
  enum class End { kSend, kReceive };

  Link(End end, int peer, const std::vector<Port>& ports);

  void Run();

 private:
  std::vector<Port> ports_;
  phi::CPUContext context_;
  Graph graph_;
  std::deque<Step> steps_;
};

}  // namespace skiff::framework
