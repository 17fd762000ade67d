#pragma once

#include <map>
#include <string>
#include <vector>

#include "skiff/framework/graph/graph.h"

namespace skiff::framework {

// Where a graph without control flow can be cut, and what then passes between the parts. Nodes are
// known by their positions in the program, and the cut at position p comes just before node p.
class Dataflow {
 public:
  // A value crosses the cuts from `first` to `last`, both included.
  struct Crossing {
    Value* value;
    int first;
    int last;
  };

  explicit Dataflow(Graph* graph);

  const std::vector<Node*>& nodes() const { return nodes_; }
  int size() const { return static_cast<int>(nodes_.size()); }

  // It depends on weights alone. It then belongs to each part that needs it, wherever it stands.
  bool IsConstant(int position) const { return is_constant_[position]; }
  // False between the users of an array, a SelectedRows or a weight that the program writes.
  bool MayCutAt(int position) const { return may_cut_[position]; }
  // The position of that weight's first user.
  int HomeOf(const State& state) const { return homes_.at(state.name); }

  // In the order of the values' ids. The model's outputs cross the cut at size().
  const std::vector<Crossing>& crossings() const { return crossings_; }
  Values CrossingAt(int position) const;

 private:
  std::vector<Node*> nodes_;
  std::vector<bool> is_constant_;
  std::vector<bool> may_cut_;
  std::map<std::string, int> homes_;
  std::vector<Crossing> crossings_;
};

}  // namespace skiff::framework
