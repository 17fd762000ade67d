#pragma once

#include <map>
#include <memory>
#include <optional>
#include <tuple>

#include "skiff/framework/passes/kernel_choice.h"
#include "skiff/phi/core/device_context.h"

namespace skiff::framework {

class Placement;

// Chooses places and kernels, and makes what each kernel needs of its inputs true by inserting
// `cast`, `transfer_layout`, `memcpy_h2d`, `memcpy_d2h` and `pack` nodes. A transform of a constant
// is done on the spot.
class KernelSelector {
 public:
  explicit KernelSelector(Graph* graph, phi::DataLayout preferred = phi::DataLayout::ALL_LAYOUT)
      : graph_(graph), preferred_(preferred) {}

  // For every node, in order, so that layouts flow forward. Whatever leaves a block or the graph is
  // made row-major, and fetches end on the host. Returns what the program's own nodes asked for; a
  // transform has its reason in its explanation.
  std::vector<KernelChoice> SelectAll() &&;

  // For a pure node that reads only constants: runs it on the host, and makes its outputs
  // constants.
  void Fold(Node* node);

 private:
  // Where a transform goes: before `next`, or at the end of `block` if that is null.
  struct Site {
    Block* block;
    const Node* next;
    // For explanations: the slot or attribute of `next` that needs the transform, if one does.
    const std::string* argument = nullptr;
  };

  void SelectBlock(Block* block, Placement* placement);
  void SelectControlFlow(Node* node, Placement* placement);
  // For a node that has its place.
  void Select(Node* node, phi::DataLayout preferred);
  void TransformInputs(Node* node, const phi::KernelKey& expected);
  void SetOutputKeys(Node* node) const;
  void Export(Site site, Value** exported, phi::Place place);

  Value* InLayout(Site site, Value* value, phi::DataLayout layout);
  Value* OnPlace(Site site, Value* value, phi::Place place);
  Value* RowMajorOn(Site site, Value* value, phi::Place place);
  Site OutsideLoops(Site site, const Value& value) const;
  // `from` and `to` are the dtypes, layouts or places between which it converts.
  Value* Transform(Site site, Value* value, const char* type, const AttributeMap& attrs,
                   const std::string& from, const std::string& to);
  Value* Pack(Site site, Value* value, const phi::Function& packer, std::optional<int> position);
  static void ExplainTransform(Site site, const std::string& from, const std::string& to,
                               Node* transform);
  void EvaluateOnItsPlace(Node* node);

  Graph* graph_;
  phi::DataLayout preferred_;
  // The control-flow nodes around the block in hand, outermost first.
  std::vector<const Node*> enclosing_;
  // For a carried value, which has no producer: the block during which it keeps one value.
  std::map<const Value*, const Block*> steady_in_;
  // So that a value with several readers is transformed once.
  std::map<std::tuple<const Block*, const Value*, std::string>, Value*> transformed_;
  std::vector<KernelChoice> choices_;
  std::map<phi::Place, std::unique_ptr<phi::DeviceContext>> contexts_;
};

}  // namespace skiff::framework
