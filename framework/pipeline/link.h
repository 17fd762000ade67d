#pragma once

#include <atomic>
#include <deque>
#include <future>
#include <string>
#include <vector>

#include "skiff/framework/executor/step.h"
#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/distributed/waiting.h"

namespace skiff::framework {

// A value that enters or leaves a stage.
struct Port {
  std::string name;
  phi::DataType dtype;
  phi::DenseTensor* tensor;
};

// The same ports, on tensors of their own, which it makes.
std::vector<Port> WithTensors(std::vector<Port> ports, std::vector<phi::DenseTensor>* tensors);

// One end of the join between two stages: a p_send or a p_recv for each port, run on the port's own
// tensor. A tensor travels in its own layout, which the ports at both ends must have.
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

// Sends while its stage goes on to the next input. If stages waited for their sends, each would
// wait for all the transfers after it, one by one.
class Sender {
 public:
  Sender(int peer, std::vector<Port> ports);
  // Gives up on what has not gone.
  ~Sender() { stop_ = true; }

  // Finishes the last sends, and starts new ones from a copy of the ports' tensors.
  void Post();
  void Finish();

 private:
  std::vector<Port> ports_;
  std::vector<phi::DenseTensor> copies_;
  Link link_;
  phi::Outbox outbox_;
  std::atomic<bool> stop_ = false;
  std::future<void> draining_;  // Last, so that its thread ends before all that it uses.
};

}  // namespace skiff::framework
