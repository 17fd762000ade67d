// Trains a model, one batch at a time.
//
//   Trainer trainer(LoadModel("mlp"), {.loss = "loss", .optimizer = OptimizerOptions{}});
//   Batches batches({{"x", x}, {"label", labels}}, 64);
//   while (trainer.steps() < 1000) trainer.Step(batches.At(trainer.steps()));
//   trainer.SaveInferenceModel("trained");
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "skiff/framework/backward/recompute.h"
#include "skiff/framework/training/batches.h"
#include "skiff/framework/training/optimizer.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

struct TrainerOptions {
  std::string loss = {};  // A variable with one element.
  // With it, the backward pass and the updates are derived. Without, the program has its own.
  std::optional<OptimizerOptions> optimizer = {};
  // Shell patterns, such as "conv*". Persistable variables that match keep their values.
  std::vector<std::string> frozen = {};
  // Dropout and batch norms train even where the program says is_test, as an inference export does.
  // A batch norm whose scale is frozen does not.
  bool train_mode = false;
  std::optional<RecomputeOptions> recompute = {};
  // Of the inference model. By default the program's fetch targets, or with none the loss.
  std::vector<std::string> outputs = {};
  // A step's random numbers follow from this and the step's number.
  uint64_t seed = 0;
  // The group of processes that share each batch. Each makes the same calls with the same whole
  // batches, but only one need save. They start from the first rank's parameters and checkpoint.
  std::optional<int> ring_id = {};

  int threads = 0;  // One for each core.
  // With a device as its place, the parameters live there. Its timeout is that of each step.
  PrepareOptions prepare = {};
};

class Trainer {
 public:
  Trainer(Model model, const TrainerOptions& options);
  ~Trainer();

  const std::vector<VarDesc>& inputs() const;
  // Those that it updates, by name.
  const std::vector<std::string>& trained_parameters() const;
  // With the backward pass and the updates.
  const ProgramDesc& program() const;
  ExecutorPrepareContext& prepared();

  // Returns the loss before the update. It throws if that is NaN or infinite. After any failure the
  // parameters may be half updated, so load a checkpoint before going on.
  float Step(const FeedMap& batch);
  // From any thread; as Predictor::Cancel. The step that it ends has failed.
  bool Cancel();
  void SetLearningRate(double rate);

  int64_t steps() const { return std::ssize(losses()); }
  const std::vector<float>& losses() const;
  // A copy, on the host, of any persistable variable.
  phi::DenseTensor Parameter(const std::string& name) const;

  // One file, replaced atomically, with all that the next step depends on and the caller's `notes`.
  // Both this and the inference model are refused if an update has left a NaN or an infinity.
  void SaveCheckpoint(const std::string& path, const std::vector<int64_t>& notes = {}) const;
  // Returns the notes, or nothing if there is no such file. If it throws, nothing has changed.
  std::optional<std::vector<int64_t>> LoadCheckpoint(const std::string& path);

  // The forward pass in test mode, with a copy of the present parameters.
  Model InferenceModel() const;
  void SaveInferenceModel(const std::string& folder) const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace skiff::framework
#pragma GCC visibility pop
