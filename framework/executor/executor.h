// Runs a program on the variables of a Scope. To deploy a model, use Predictor, which can treat
// the weights as constants.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "skiff/framework/executor/prepare_options.h"
#include "skiff/framework/executor/step_info.h"
#include "skiff/framework/program/program_desc.h"
#include "skiff/framework/program/scope.h"

namespace skiff::framework {
class Runner;  // Outside the pragma, which would export it.
}  // namespace skiff::framework

#pragma GCC visibility push(default)
namespace skiff::framework {

using FeedMap = std::map<std::string, phi::DenseTensor>;

// A program that is ready to run many times. The scope that it was prepared on must outlive it.
class ExecutorPrepareContext {
 public:
  ~ExecutorPrepareContext();

  std::vector<StepInfo> Steps() const;
  // From here on, random operators that have no seed of their own depend on this one alone.
  void SetSeed(uint64_t seed);
  void SetProfiler(Profiler profiler);
  // From any thread; as Predictor::Cancel. Variables that the run writes may be half updated.
  bool Cancel();

 private:
  friend class Executor;
  explicit ExecutorPrepareContext(std::unique_ptr<Runner> runner);

  std::unique_ptr<Runner> runner_;
};

// Persistable variables are read from the scope on every run, and those that the program writes are
// written back to it, each on the place where it was at Prepare. Feeds are on the host. So are the
// results, which are row-major and have memory of their own; a SelectedRows comes back dense.
class Executor {
 public:
  // 0 threads means one for each core that the process may use.
  explicit Executor(phi::Place place = phi::CPUPlace(), int threads = 0);

  // Prepares and runs once. With no `fetches`, the results are the program's fetch targets.
  std::vector<phi::DenseTensor> Run(const ProgramDesc& program, Scope* scope, const FeedMap& feeds,
                                    const std::vector<std::string>& fetches = {},
                                    const PrepareOptions& options = {}) const;

  // `feeds` must be declared in block 0, which fixes their dtype and rank but not their sizes.
  std::unique_ptr<ExecutorPrepareContext> Prepare(const ProgramDesc& program, Scope* scope,
                                                  const std::vector<std::string>& feeds,
                                                  const std::vector<std::string>& fetches = {},
                                                  const PrepareOptions& options = {}) const;
  static std::vector<phi::DenseTensor> RunPreparedContext(ExecutorPrepareContext* prepared,
                                                          const FeedMap& feeds);

 private:
  phi::Place place_;
  int threads_;
};

}  // namespace skiff::framework
#pragma GCC visibility pop
