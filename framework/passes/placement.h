#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "skiff/framework/graph/graph.h"
#include "skiff/framework/graph/shape_arithmetic.h"

namespace skiff::framework {

// Decides whether each node runs on the graph's device or on the host. Arithmetic goes to the
// device whenever it can. A node that only passes elements on, as a view does, goes wherever that
// saves a copy.
class Placement {
 public:
  explicit Placement(Graph* graph);

  // Sets the node's place, and its reason if that is the host. Its inputs have theirs.
  void Assign(Node* node);
  // Where a variable that a block writes lives between the runs of that block.
  phi::Place OfCarried(const Value& current) const;
  // Throws, naming them all, if nodes fell back to the host and the graph does not allow it.
  void CheckFallbacks() const;

 private:
  // How many uses of a value's elements, through any nodes that pass them on, are on each side.
  struct Demand {
    int host = 0;
    int device = 0;
  };

  // Null if it can run on the device.
  const char* WhyOnHost(const Node& node) const;
  // The inputs of which the node's one output has one, unchanged. Empty if it computes.
  Values PassedOn(const Node& node) const;
  void AddDemandOf(const Node& node);
  bool PassingIsBetterOnDevice(const Values& sources, const Value& result) const;
  // It sends what is on the host, or receives what no device needs.
  bool StaysOnHost(const Node& node) const;

  const Graph& graph_;
  std::optional<ShapeArithmetic> shapes_;  // Only if there is a device.
  std::vector<Demand> demand_;             // By value id.
  std::set<std::string> fallbacks_;
};

}  // namespace skiff::framework
