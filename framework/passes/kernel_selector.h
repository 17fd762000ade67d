#pragma once

#include <map>
#include <tuple>

#include "skiff/framework/graph/graph.h"

namespace skiff::framework {

// Chooses kernels by key, and makes what each kernel needs of its inputs true by inserting `cast`,
// `transfer_layout` and `pack` nodes. A transform of a constant is done on the spot.
class KernelSelector {
 public:
  explicit KernelSelector(Graph* graph, phi::DataLayout preferred = phi::DataLayout::ALL_LAYOUT)
      : graph_(graph), preferred_(preferred) {}

  // For every node, in order, so that layouts flow forward. Whatever leaves a block or the graph is
  // made row-major.
  void SelectAll();

  // For a pure node that reads only constants: runs it, and makes its outputs constants instead.
  void Fold(Node* node);

 private:
  // Where a transform goes: before `next`, or at the end of `block` if that is null.
  struct Site {
    Block* block;
    const Node* next;
  };

  void SelectBlock(Block* block);
  void Select(Node* node);
  const phi::Kernel& FindKernel(const Node& node, phi::KernelKey key) const;
  void TransformInputs(Node* node, const phi::KernelKey& expected);
  void MakeRowMajor(Site site, Value** exported);

  Value* InLayout(Site site, Value* value, phi::DataLayout layout);
  Value* Transform(Site site, Value* value, const char* type, const AttributeMap& attrs,
                   const std::string& suffix);
  Value* Pack(const Node& reader, Value* value, const phi::Function& packer);
  void Evaluate(Node* node);

  Graph* graph_;
  phi::DataLayout preferred_;
  // So that a value with several readers is transformed once.
  std::map<std::tuple<const Block*, const Value*, std::string>, Value*> transformed_;
};

}  // namespace skiff::framework
