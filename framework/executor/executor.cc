#include "skiff/framework/executor/executor.h"

#include "skiff/framework/executor/runner.h"
#include "skiff/phi/core/selected_rows.h"

namespace skiff::framework {
namespace {

std::vector<phi::DenseTensor> FeedRunAndFetch(Runner& runner, const FeedMap& feeds) {
  const Runner::Turn turn(runner.turns());
  const Graph& graph = runner.plan().graph;
  for (size_t i = 0; i < graph.feeds.size(); ++i) {
    const auto given = feeds.find(graph.feeds[i]->name);
    *runner.feed(i) = given == feeds.end() ? phi::DenseTensor() : given->second;
  }
  runner.Run(turn);
  // The results are the caller's, and have an account of their own.
  const phi::ScopedLimits limits(runner.plan().memory_limit, 0);
  std::vector<phi::DenseTensor> results(graph.fetches.size());
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] =
        graph.fetches[i]->is_dense()
            ? phi::CopyTo(*runner.fetch(i), phi::CPUPlace())
            : phi::ToDense(static_cast<const phi::SelectedRows&>(runner.fetch_of_any_type(i)));
  }
  return results;
}

}  // namespace

ExecutorPrepareContext::ExecutorPrepareContext(std::unique_ptr<Runner> runner)
    : runner_(std::move(runner)) {}

ExecutorPrepareContext::~ExecutorPrepareContext() = default;

std::vector<StepInfo> ExecutorPrepareContext::Steps() const {
  return DescribeSteps(runner_->plan());
}

void ExecutorPrepareContext::SetSeed(uint64_t seed) { runner_->SetSeed(seed); }

void ExecutorPrepareContext::SetProfiler(Profiler profiler) {
  runner_->SetProfiler(std::move(profiler));
}

bool ExecutorPrepareContext::Cancel() { return runner_->Cancel(); }

Executor::Executor(phi::Place place, int threads) : place_(place), threads_(threads) {
  phi::GetAllocator(place);  // Throws if there is no such device.
}

std::vector<phi::DenseTensor> Executor::Run(const ProgramDesc& program, Scope* scope,
                                            const FeedMap& feeds,
                                            const std::vector<std::string>& fetches,
                                            const PrepareOptions& options) const {
  std::vector<std::string> names;
  for (const auto& [name, tensor] : feeds) names.push_back(name);
  return RunPreparedContext(Prepare(program, scope, names, fetches, options).get(), feeds);
}

std::unique_ptr<ExecutorPrepareContext> Executor::Prepare(const ProgramDesc& program, Scope* scope,
                                                          const std::vector<std::string>& feeds,
                                                          const std::vector<std::string>& fetches,
                                                          const PrepareOptions& options) const {
  PADDLE_ENFORCE_NOT_NULL(scope, errors::InvalidArgument("the executor needs a scope"));
  PADDLE_ENFORCE(
      options.place == phi::CPUPlace() || options.place == place_,
      errors::InvalidArgument("an executor on %s cannot prepare for %s", place_, options.place));
  PrepareOptions on_place = options;
  on_place.place = place_;
  return phi::TranslateOutOfMemory([&] {
    auto runner = std::make_unique<Runner>(
        framework::Prepare(program, scope,
                           {.feeds = feeds, .fetches = fetches, .may_fetch_selected_rows = true},
                           on_place),
        scope, threads_);
    return std::unique_ptr<ExecutorPrepareContext>(new ExecutorPrepareContext(std::move(runner)));
  });
}

std::vector<phi::DenseTensor> Executor::RunPreparedContext(ExecutorPrepareContext* prepared,
                                                           const FeedMap& feeds) {
  return phi::TranslateOutOfMemory([&] { return FeedRunAndFetch(*prepared->runner_, feeds); });
}

}  // namespace skiff::framework
