#include "skiff/framework/executor/region_runner.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "skiff/framework/executor/memory_planner.h"

namespace skiff::framework {
namespace {

using phi::DenseTensor;

std::span<const std::byte> Bytes(const DenseTensor& tensor) {
  return {tensor.bytes(), tensor.nbytes()};
}

// Decides which of a region's tensors share memory: a view with its source, an output with the
// input that it may overwrite, and through PlaceBuffers, any that are not alive together.
class Placement {
 public:
  explicit Placement(Workspace* workspace) : workspace_(*workspace) {}

  // Returns whether the step must run: it need not if it only makes views.
  bool Add(const Step& step, int index) {
    const Node& node = step.node();
    bool must_run = node.proto().has_side_effects;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      for (const Value* output : node.outputs[i]) {
        if (!AddOutput(step, node.proto().outputs[i], output, index)) must_run = true;
      }
    }
    return must_run;
  }

  std::byte* Commit() {
    std::byte* arena = workspace_.ReserveArena(PlaceBuffers(buffers_));
    for (const auto& [value, buffer] : buffer_of_) {
      DenseTensor* tensor = workspace_.Dense(value);
      tensor->Borrow(arena + buffers_[buffer].offset, tensor->nbytes(),
                     workspace_.dev_ctx().GetPlace());
    }
    return arena;
  }

 private:
  // Returns whether the output became a view.
  bool AddOutput(const Step& step, const SlotDef& slot, const Value* output, int index) {
    const Node& node = step.node();
    const int last = workspace_.plan().last_use[output->id];
    if (last == Plan::kOwnMemory) {
      if (output->is_dense() && !step.has_data_dependent_shape()) {
        workspace_.dev_ctx().Alloc(workspace_.Dense(output));
      }
      return false;
    }
    DenseTensor* tensor = workspace_.Dense(output);
    const Value* source = slot.view_of.empty() ? nullptr : node.Input(slot.view_of);
    if (source != nullptr && source->is_dense() &&
        workspace_.Dense(source)->nbytes() == tensor->nbytes()) {
      if (!Share(source, output, last)) {
        DenseTensor* outside = workspace_.Dense(source);
        tensor->Borrow(outside->bytes(), outside->nbytes(), outside->place());
      }
      return true;
    }
    source = slot.overwrites.empty() ? nullptr : node.Input(slot.overwrites);
    if (source != nullptr && CanOverwrite(node, source, *tensor, index)) {
      Share(source, output, last);
    } else {
      buffer_of_[output] = buffers_.size();
      buffers_.push_back({tensor->nbytes(), index, last});
    }
    return false;
  }

  // Returns false if `source` is outside the arena.
  bool Share(const Value* source, const Value* output, int last) {
    const auto found = buffer_of_.find(source);
    if (found == buffer_of_.end()) return false;
    const size_t buffer = found->second;
    buffers_[buffer].last = std::max(buffers_[buffer].last, last);
    buffer_of_[output] = buffer;
    return true;
  }

  bool CanOverwrite(const Node& node, const Value* source, const DenseTensor& output, int step) {
    const auto found = buffer_of_.find(source);
    if (found == buffer_of_.end() || buffers_[found->second].last != step) return false;
    int uses = 0;  // Outputs count too: an earlier one may have taken the memory.
    for (const auto* slots : {&node.inputs, &node.outputs}) {
      for (const Values& slot : *slots) {
        for (const Value* value : slot) {
          const auto other = buffer_of_.find(value);
          uses += other != buffer_of_.end() && other->second == found->second;
        }
      }
    }
    const DenseTensor& input = *workspace_.Dense(source);
    return uses == 1 && input.dims() == output.dims() && input.dtype() == output.dtype() &&
           input.layout() == output.layout();
  }

  Workspace& workspace_;
  std::vector<Buffer> buffers_;
  absl::flat_hash_map<const Value*, size_t> buffer_of_;
};

}  // namespace

RegionRunner::RegionRunner(const Region& region, Workspace* workspace)
    : region_(region), workspace_(workspace) {
  for (const PlannedStep& step : region.steps) {
    steps_.emplace_back(*step.node, std::bind_front(&Workspace::Tensor, workspace));
  }
  for (const Value* value : region.inputs) inputs_.push_back({workspace->Dense(value)});
  for (const Value* value : region.shape_inputs) shape_inputs_.push_back({workspace->Dense(value)});
}

void RegionRunner::Run() {
  if (!IsCurrent()) Reshape();
  if (workspace_->observer) return RunObserved();
  const phi::DeviceContext& dev_ctx = workspace_->dev_ctx();
  for (const Step* step : to_run_) step->Run(dev_ctx);
}

bool RegionRunner::IsCurrent() const {
  if (!reshaped_ || arena_ != workspace_->arena()) return false;
  for (const auto& [tensor, meta, memory] : inputs_) {
    if (tensor->bytes() != memory || tensor->dims() != meta.dims() ||
        tensor->dtype() != meta.dtype() || tensor->lod() != meta.lod()) {
      return false;
    }
  }
  return std::ranges::all_of(shape_inputs_, [](const SeenElements& seen) {
    return std::ranges::equal(Bytes(*seen.tensor), seen.bytes);
  });
}

void RegionRunner::Reshape() {
  reshaped_ = false;  // Until it has succeeded.
  const phi::DeviceContext& dev_ctx = workspace_->dev_ctx();
  for (size_t i = 0; i < steps_.size(); ++i) {
    Step& step = steps_[i];
    step.Reshape(dev_ctx);
    if (!region_.steps[i].at_reshape) continue;
    for (const Value* output : step.node().Writes()) dev_ctx.Alloc(workspace_->Dense(output));
    if (step.has_work()) step.Run(dev_ctx);
  }
  PlaceOutputs();

  for (Seen& seen : inputs_) {
    seen.meta.share_meta(*seen.tensor);
    seen.memory = seen.tensor->bytes();
  }
  for (SeenElements& seen : shape_inputs_) {
    const auto bytes = Bytes(*seen.tensor);
    seen.bytes.assign(bytes.begin(), bytes.end());
  }
  reshaped_ = true;
}

void RegionRunner::PlaceOutputs() {
  Placement placement(workspace_);
  to_run_.clear();
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (region_.steps[i].at_reshape) continue;
    const bool must_run = placement.Add(steps_[i], static_cast<int>(i));
    if (must_run && steps_[i].has_work()) to_run_.push_back(&steps_[i]);
  }
  arena_ = placement.Commit();
}

void RegionRunner::RunObserved() {
  auto next = to_run_.begin();
  for (const Step& step : steps_) {
    if (next != to_run_.end() && *next == &step) (*next++)->Run(workspace_->dev_ctx());
    for (const Value* output : step.node().Writes()) {
      if (output->is_dense() && output->meta.layout() != phi::DataLayout::PACKED) {
        workspace_->observer(output->name, *workspace_->Dense(output));
      }
    }
  }
}

}  // namespace skiff::framework
