#pragma once

#include <vector>

#include "skiff/framework/graph/graph.h"

namespace skiff::framework {

// Finds the nodes that compute with shapes: `shape`, `slice` and `concat` into `reshape2`.
class ShapeArithmetic {
 public:
  explicit ShapeArithmetic(Graph* graph);

  // Its results depend on nothing but constants and dims.
  bool IsFromShapes(const Node& node) const { return AnyOutput(node, from_shapes_); }
  // The same, and another node needs one of them, directly or not, as an attribute.
  bool DecidesAShape(const Node& node) const {
    return IsFromShapes(node) && AnyOutput(node, needed_);
  }

 private:
  static bool AnyOutput(const Node& node, const std::vector<bool>& marks);

  // Both by value id.
  std::vector<bool> from_shapes_;
  std::vector<bool> needed_;
};

}  // namespace skiff::framework
