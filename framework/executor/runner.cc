#include "skiff/framework/executor/runner.h"

#include "absl/cleanup/cleanup.h"
#include "skiff/framework/executor/actor_system.h"
#include "skiff/phi/backends/cpu/denormals.h"

namespace skiff::framework {
namespace {

// Kernels were chosen for this dtype, and passes relied on this rank.
void CheckAgainstPlan(const char* kind, const Value& value, phi::DenseTensor* tensor) {
  const phi::MetaTensor& wanted = value.meta;
  PADDLE_ENFORCE(tensor->initialized(),
                 errors::PreconditionNotMet("%s %s is not set", kind, value.name));
  // Before Paddle had 0-D tensors, a scalar was [1].
  if (tensor->numel() == 1 && tensor->rank() + wanted.rank() == 1) {
    tensor->Resize(phi::DDim::Filled(wanted.rank(), 1));
  }
  PADDLE_ENFORCE(tensor->dtype() == wanted.dtype() && tensor->rank() == wanted.rank(),
                 errors::InvalidArgument("%s %s must be %s of rank %d, but is %s", kind, value.name,
                                         wanted.dtype(), wanted.rank(), *tensor));
  PADDLE_ENFORCE(tensor->layout() == phi::DataLayout::NCHW && tensor->HasMemoryForDims(),
                 errors::InvalidArgument("%s %s must be row-major, with memory for its shape %s",
                                         kind, value.name, tensor->dims()));
  // The plan's copies are fixed, and nothing moves that they do not show.
  PADDLE_ENFORCE(value.place.is_host() ? tensor->place().is_host() : tensor->place() == value.place,
                 errors::InvalidArgument("%s %s must be on %s, but is on %s", kind, value.name,
                                         value.place, tensor->place()));
  try {
    phi::CheckLoD(tensor->lod(), tensor->rank() == 0 ? 1 : tensor->dims()[0]);
  } catch (phi::EnforceNotMet& error) {
    error.AddContext(phi::Format("in %s %s", kind, value.name));
    throw;
  }
}

void WriteBack(const State& state, Workspace* workspace, phi::DenseTensor* tensor) {
  try {
    phi::Copy(workspace->dev_ctx(state.place.is_host() ? Lane::kHost : Lane::kDevice),
              *workspace->Dense(state.final), state.place, /*blocking=*/true, tensor);
  } catch (phi::EnforceNotMet& error) {
    error.AddContext(phi::Format("in writing the weight %s", state.name));
    throw;
  }
}

size_t BytesOf(const std::vector<phi::DenseTensor*>& tensors) {
  size_t bytes = 0;
  for (const phi::DenseTensor* tensor : tensors)
    bytes += tensor->initialized() ? tensor->nbytes() : 0;
  return bytes;
}

}  // namespace

Runner::Runner(std::shared_ptr<const Plan> plan, Scope* scope, int threads)
    : plan_(std::move(plan)),
      workspace_(*plan_, threads),
      actors_(plan_->spans_places ? std::make_unique<ActorSystem>(&workspace_) : nullptr),
      main_(plan_->graph.main, plan_->regions, AdoptStates(scope), actors_.get()),
      budget_(plan_->memory_limit, plan_->timeout, plan_->bytes_held + BytesOf(states_)) {
  // Even one that no step touches, so that asking for it later changes nothing.
  for (const Value* value : plan_->graph.fetches) workspace_.Tensor(value);
}

Runner::~Runner() = default;

Workspace* Runner::AdoptStates(Scope* scope) {
  for (const State& state : plan_->graph.states) {
    states_.push_back(scope->Var(state.name)->GetMutable<phi::DenseTensor>());
    if (state.initial != nullptr) workspace_.Adopt(state.initial, states_.back());
  }
  return &workspace_;
}

void Runner::SetSeed(uint64_t seed) {
  const Turn turn(turns_);
  workspace_.SetSeed(seed);
}

void Runner::SetObserver(Observer observer) {
  const Turn turn(turns_);
  workspace_.observer = std::move(observer);
}

void Runner::SetProfiler(Profiler profiler) {
  const Turn turn(turns_);
  workspace_.timer = profiler ? std::make_unique<StepTimer>(*plan_, std::move(profiler)) : nullptr;
}

void Runner::Run(const Turn& turn) {
  phi::TranslateOutOfMemory([&] {
    CheckFeedsAndStates();
    budget_.Start();
    const phi::ScopedBudget scope(&budget_);
    const phi::ScopedFlushDenormals flush;
    const absl::Cleanup rest = [this] { workspace_.host_ctx().RestWorkers(); };
    try {
      RunAccepted();
      PADDLE_ENFORCE(!budget_.Finish(), errors::Cancelled("the run was cancelled"));
    } catch (...) {
      budget_.Finish();
      ReleaseMemory(turn);
      throw;
    }
  });
  has_released_memory_ = false;
}

void Runner::ReleaseMemory(const Turn& /*turn*/) {
  workspace_.ReleaseMemory();
  has_released_memory_ = true;
}

void Runner::CheckFeedsAndStates() {
  const Graph& graph = plan_->graph;
  for (size_t i = 0; plan_->checks_feeds && i < graph.feeds.size(); ++i) {
    CheckAgainstPlan("input", *graph.feeds[i], feed(i));
  }
  for (size_t i = 0; i < states_.size(); ++i) {
    if (const Value* initial = graph.states[i].initial)
      CheckAgainstPlan("weight", *initial, states_[i]);
  }
}

void Runner::RunAccepted() {
  const Graph& graph = plan_->graph;
  main_.Run();
  for (size_t i = 0; i < graph.fetches.size(); ++i) {
    PADDLE_ENFORCE(!graph.fetches[i]->is_dense() || fetch(i)->initialized(),
                   errors::PreconditionNotMet("the output %s comes from a block that has not run",
                                              graph.fetches[i]->name));
  }
  for (size_t i = 0; i < states_.size(); ++i) {
    if (graph.states[i].final != nullptr) WriteBack(graph.states[i], &workspace_, states_[i]);
  }
  // So that the second run already allocates nothing.
  workspace_.host_ctx().scratch().Consolidate();
}

}  // namespace skiff::framework
