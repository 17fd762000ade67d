#include "skiff/framework/executor/arena_layout.h"

#include <algorithm>

#include "skiff/phi/core/sanitizer_poison.h"

namespace skiff::framework {
namespace {

using phi::DenseTensor;

bool AreAlike(const DenseTensor& a, const DenseTensor& b) {
  return a.dims() == b.dims() && a.dtype() == b.dtype() && a.layout() == b.layout();
}

}  // namespace

ArenaLayout::ArenaLayout(Workspace* workspace, OutsideArena* outside)
    : workspace_(*workspace), outside_(*outside) {
  outside_.owners.clear();
  outside_.views.clear();
}

bool ArenaLayout::Add(const Step& step, int index) {
  const Node& node = step.node();
  bool must_run = node.proto().has_side_effects;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    for (const Value* output : node.outputs[i]) {
      if (!AddOutput(step, node.proto().outputs[i], output, index)) must_run = true;
    }
  }
  return must_run;
}

void ArenaLayout::Commit(Arena* arena, phi::Allocator& allocator) {
  if (buffers_.empty()) return;
  std::byte* memory = arena->Reserve(allocator, PlaceBuffers(buffers_));
  for (const auto& [value, buffer] : buffer_of_) {
    DenseTensor* tensor = workspace_.Dense(value);
    tensor->Borrow(memory + buffers_[buffer].offset, tensor->nbytes(), allocator.place());
  }
}

bool ArenaLayout::AddOutput(const Step& step, const SlotDef& slot, const Value* output, int index) {
  const Node& node = step.node();
  const int last = workspace_.plan().last_use[output->id];
  if (last == Plan::kOwnMemory) {
    if (output->is_dense() && !step.has_data_dependent_shape()) AddOutsideArena(output);
    return false;
  }
  DenseTensor* tensor = workspace_.Dense(output);
  const Value* source = slot.view_of.empty() ? nullptr : node.Input(slot.view_of);
  if (source != nullptr && source->is_dense() &&
      workspace_.Dense(source)->nbytes() == tensor->nbytes()) {
    if (!Share(source, output, last)) outside_.views.emplace_back(tensor, workspace_.Dense(source));
    return true;
  }
  source = slot.overwrites.empty() ? nullptr : node.Input(slot.overwrites);
  if (source != nullptr && CanOverwrite(node, source, *tensor, index)) {
    Share(source, output, last);
  } else {
    buffer_of_[output] = buffers_.size();
    buffers_.push_back({tensor->nbytes() + phi::RedZoneOn(output->place), index, last});
  }
  return false;
}

void ArenaLayout::AddOutsideArena(const Value* output) {
  DenseTensor* tensor = workspace_.Dense(output);
  if (const Value* state = workspace_.plan().updated_in_place[output->id]) {
    tensor->Release();  // It may have had the state's memory at other shapes.
    if (AreAlike(*workspace_.Dense(state), *tensor)) {
      outside_.views.emplace_back(tensor, workspace_.Dense(state));
      return;
    }
  }
  outside_.owners.emplace_back(tensor, &phi::GetAllocator(output->place));
}

bool ArenaLayout::Share(const Value* source, const Value* output, int last) {
  const auto found = buffer_of_.find(source);
  if (found == buffer_of_.end()) return false;
  const size_t buffer = found->second;
  buffers_[buffer].last = std::max(buffers_[buffer].last, last);
  buffer_of_[output] = buffer;
  return true;
}

bool ArenaLayout::CanOverwrite(const Node& node, const Value* source, const DenseTensor& output,
                               int step) {
  const auto found = buffer_of_.find(source);
  if (found == buffer_of_.end() || buffers_[found->second].last != step) return false;
  int uses = 0;  // Outputs count too: an earlier one may have taken the memory.
  for (const Values& values : {node.ElementReads(), node.Writes()}) {
    for (const Value* value : values) {
      const auto other = buffer_of_.find(value);
      uses += other != buffer_of_.end() && other->second == found->second;
    }
  }
  return uses == 1 && AreAlike(*workspace_.Dense(source), output);
}

}  // namespace skiff::framework
