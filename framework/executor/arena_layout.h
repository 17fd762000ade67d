#pragma once

#include <unordered_map>
#include <vector>

#include "skiff/framework/executor/memory_planner.h"
#include "skiff/framework/executor/step.h"
#include "skiff/framework/executor/workspace.h"

namespace skiff::framework {

// The outputs of a region that get their memory when it starts to run, in this order.
struct OutsideArena {
  std::vector<std::pair<phi::DenseTensor*, phi::Allocator*>> owners;
  std::vector<std::pair<phi::DenseTensor*, phi::DenseTensor*>> views;  // Each with its source.
};

// Decides which of a region's tensors share memory: a view with its source, an output with the
// input that it may overwrite, and through PlaceBuffers, any that are not alive together.
class ArenaLayout {
 public:
  ArenaLayout(Workspace* workspace, OutsideArena* outside);

  // Takes the steps in order, reshaped. Returns whether one must run: not if it only makes views.
  bool Add(const Step& step, int index);
  void Commit(Arena* arena, phi::Allocator& allocator);

 private:
  // Returns whether the output became a view.
  bool AddOutput(const Step& step, const SlotDef& slot, const Value* output, int index);
  void AddOutsideArena(const Value* output);
  // Returns false if `source` is outside the arena.
  bool Share(const Value* source, const Value* output, int last);
  bool CanOverwrite(const Node& node, const Value* source, const phi::DenseTensor& output,
                    int step);

  Workspace& workspace_;
  OutsideArena& outside_;
  std::vector<Buffer> buffers_;
  std::unordered_map<const Value*, size_t> buffer_of_;
};

}  // namespace skiff::framework
