#include "skiff/framework/executor/region_runner.h"

#include <algorithm>
#include <optional>

#include "skiff/framework/executor/nan_check.h"
#include "skiff/framework/executor/red_zones.h"

namespace skiff::framework {
namespace {

using phi::DenseTensor;

std::span<const std::byte> Bytes(const DenseTensor& tensor) {
  return {tensor.bytes(), tensor.nbytes()};
}

}  // namespace

RegionRunner::RegionRunner(const Region& region, Workspace* workspace)
    : region_(region),
      workspace_(workspace),
      dev_ctx_(workspace->dev_ctx(region)),
      arena_(workspace->arena(region.lane)) {
  for (const PlannedStep& step : region.steps) {
    steps_.emplace_back(*step.node, std::bind_front(&Workspace::Tensor, workspace));
  }
  for (const Value* value : region.inputs) inputs_.push_back({workspace->Tensor(value)});
  for (const Value* value : region.shape_inputs) shape_inputs_.push_back({workspace->Dense(value)});
}

void RegionRunner::Run() {
  if (workspace_->is_watched()) return RunWatched();
  if (!IsCurrent()) Reshape();
  BindOutsideArena();
  for (const Step* step : to_run_) {
    const RedZones red_zones(*step, arena_);
    step->Run(dev_ctx_);
    if (step->sizes_outputs()) workspace_->ClaimLists(step->node());
  }
}

bool RegionRunner::IsCurrent() const {
  if (!reshaped_ || arena_generation_ != arena_.generation()) return false;
  for (const auto& [tensor, meta] : inputs_) {
    if (tensor->dims() != meta.dims() || tensor->dtype() != meta.dtype() ||
        tensor->lod() != meta.lod()) {
      return false;
    }
  }
  return std::ranges::all_of(shape_inputs_, [](const SeenElements& seen) {
    return std::ranges::equal(Bytes(*seen.tensor), seen.bytes);
  });
}

void RegionRunner::Reshape() {
  reshaped_ = false;           // Until it has succeeded.
  const phi::CPUContext host;  // The workspace's may be at work on another thread.
  for (size_t i = 0; i < steps_.size(); ++i) {
    Step& step = steps_[i];
    const bool at_reshape = region_.steps[i].at_reshape;
    step.Reshape(at_reshape ? host : dev_ctx_);
    workspace_->ClaimLists(step.node());
    if (!at_reshape) continue;
    for (const Value* output : step.node().Writes()) host.Alloc(workspace_->Dense(output));
    if (step.has_work()) step.Run(host);
  }
  PlaceOutputs();

  for (Seen& seen : inputs_) seen.meta.share_meta(*seen.tensor);
  for (SeenElements& seen : shape_inputs_) {
    const auto bytes = Bytes(*seen.tensor);
    seen.bytes.assign(bytes.begin(), bytes.end());
  }
  reshaped_ = true;
}

void RegionRunner::PlaceOutputs() {
  ArenaLayout layout(workspace_, &outside_);
  to_run_.clear();
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (region_.steps[i].at_reshape) continue;
    const bool must_run = layout.Add(steps_[i], static_cast<int>(i));
    if (must_run && steps_[i].has_work()) to_run_.push_back(&steps_[i]);
  }
  layout.Commit(&arena_, dev_ctx_.allocator());
  arena_generation_ = arena_.generation();
}

// On every run: an actor may have freed these since, and a feed may be other memory of one shape.
void RegionRunner::BindOutsideArena() {
  for (const auto& [tensor, allocator] : outside_.owners)
    tensor->Reserve(*allocator, tensor->nbytes());
  for (const auto& [view, source] : outside_.views) {
    view->Borrow(source->bytes(), source->nbytes(), source->place());
  }
}

void RegionRunner::RunWatched() {
  StepTimer* timer = workspace_->timer.get();
  if (!IsCurrent()) timer != nullptr ? timer->Reshape(region_, [this] { Reshape(); }) : Reshape();
  BindOutsideArena();
  auto next = to_run_.begin();
  for (const Step& step : steps_) {
    std::optional<NanCheck> nan_check;
    if (workspace_->plan().check_nan) nan_check.emplace(step, dev_ctx_);
    if (next != to_run_.end() && *next == &step) {
      timer != nullptr ? timer->Run(step, dev_ctx_) : step.Run(dev_ctx_);
      workspace_->ClaimLists(step.node());
      ++next;
    }
    if (workspace_->observer) ShowOutputs(step);
    if (nan_check) nan_check->CheckOutputs();
  }
}

void RegionRunner::ShowOutputs(const Step& step) {
  for (const Value* output : step.node().Writes()) {
    if (!output->is_dense() || output->meta.layout() == phi::DataLayout::PACKED) continue;
    dev_ctx_.Wait();
    const DenseTensor& tensor = *workspace_->Dense(output);
    workspace_->observer(output->name,
                         tensor.place().is_host() ? tensor : CopyTo(tensor, phi::CPUPlace()));
  }
}

}  // namespace skiff::framework
