#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "skiff/framework/io/file.h"
#include "skiff/framework/io/npy.h"
#include "tools/progress.h"
#include "tools/ranks.h"
#include "tools/train_flags.h"

namespace skiff::tools {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using framework::Trainer;

volatile std::sig_atomic_t stop_signal = 0;

// The step in hand ends first, and is saved. A second signal ends the process at once.
void StopGentlyOnSignals() {
  struct sigaction action = {};
  action.sa_handler = [](int signal) { stop_signal = signal; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

// What a run keeps in its output folder.
class Records {
 public:
  Records(Trainer* trainer, const Course& course, int64_t samples)
      : trainer_(*trainer),
        course_(course),
        checkpoint_(fs::path(course.folder) / "checkpoint"),
        order_{samples, course.batch_size, course.shuffle, course.seed} {}

  void Resume() {
    const std::vector<int64_t> order = trainer_.LoadCheckpoint(checkpoint_).value_or(order_);
    PADDLE_ENFORCE(order == order_,
                   errors::InvalidArgument(
                       "cannot resume from %s: its number of samples, --batch-size, --shuffle and "
                       "--seed were %s, and are now %s",
                       checkpoint_, order, order_));
  }

  // An earlier run's checkpoint stays until this one has something better.
  void Open() {
    framework::CreateFolder(course_.folder);
    for (const fs::directory_entry& entry : fs::directory_iterator(course_.folder)) {
      const std::string name = entry.path().filename();
      const bool was_being_written =
          name.starts_with("checkpoint.") || name.starts_with("loss.npy.");
      if (was_being_written && name.ends_with(".tmp")) fs::remove(entry);
    }
    if (!fs::exists(checkpoint_)) Save();
  }

  void SaveIfDue(bool ends_epoch) {
    // So that saving takes a few percent of the time at most.
    constexpr int kWorkForEachSave = 30;
    const Clock::duration worked = Clock::now() - saved_at_;
    const bool is_due = course_.checkpoint_every > 0
                            ? trainer_.steps() % course_.checkpoint_every == 0
                            : worked > kWorkForEachSave * saving_took_ &&
                                  (ends_epoch || worked > std::chrono::seconds(10));
    if (is_due) Save();
  }

  void Save() {
    const Clock::time_point start = Clock::now();
    trainer_.SaveCheckpoint(checkpoint_, order_);
    SaveLosses();
    saved_at_ = Clock::now();
    saving_took_ = saved_at_ - start;
  }

  void SaveLosses() const {
    framework::SaveNpy(fs::path(course_.folder) / "loss.npy",
                       phi::MakeTensor({trainer_.steps()}, trainer_.losses()));
  }

  const std::string& checkpoint() const { return checkpoint_; }

 private:
  Trainer& trainer_;
  const Course& course_;
  std::string checkpoint_;
  std::vector<int64_t> order_;  // What decides each step's samples and random numbers.
  Clock::time_point saved_at_ = Clock::now();
  Clock::duration saving_took_ = {};
};

void TakeSteps(Trainer* trainer, const Course& course, framework::Batches* batches,
               const std::function<void()>& after_step) {
  const int64_t total = course.epochs * batches->steps_per_epoch();
  while (trainer->steps() < total && stop_signal == 0) {
    if (const auto rate = course.LearningRateAt(trainer->steps(), total))
      trainer->SetLearningRate(*rate);
    trainer->Step(batches->At(trainer->steps()));
    after_step();
  }
}

int Train(const Arguments& arguments) {
  const Course course(arguments);
  const Ranks ranks = JoinRanks(arguments);
  Training training = SetUpTraining(arguments);
  Trainer* trainer = training.trainer.get();
  framework::Batches batches(std::move(training.samples), course.batch_size,
                             course.shuffle ? std::optional<uint64_t>(course.seed) : std::nullopt);
  Records records(trainer, course, batches.samples());
  if (course.resume) records.Resume();
  if (ranks.rank != 0) {
    TakeSteps(trainer, course, &batches, [] {});
    return EXIT_SUCCESS;
  }
  // A launcher signals its ranks at different steps, and soon kills them.
  if (ranks.size == 1) StopGentlyOnSignals();
  records.Open();
  PrintLine("Training %d parameters on %d samples%s", trainer->trained_parameters().size(),
            batches.samples(),
            trainer->steps() > 0 ? phi::Format(", after step %d", trainer->steps()) : "");
  try {
    const int64_t per_epoch = batches.steps_per_epoch();
    // mpirun gives its ranks a terminal even where its own output goes to a file.
    Progress progress(trainer->steps(), course.epochs * per_epoch, per_epoch,
                      ranks.size == 1 && isatty(STDOUT_FILENO) != 0);
    TakeSteps(trainer, course, &batches, [&] {
      progress.Show(trainer->losses());
      records.SaveIfDue(trainer->steps() % per_epoch == 0);
    });
    records.Save();
  } catch (phi::EnforceNotMet& error) {
    if (trainer->steps() > 0) records.SaveLosses();
    error.AddContext(
        phi::Format("training has stopped; the last good checkpoint is %s", records.checkpoint()));
    throw;
  }
  if (stop_signal != 0) {
    PrintLine("Stopped after step %d. To go on, add --resume.", trainer->steps());
    return 128 + stop_signal;
  }
  trainer->SaveInferenceModel(course.folder);
  PrintLine("The trained model is in %s", course.folder);
  return EXIT_SUCCESS;
}

const CommandRegistrar kRegistrar({
    .name = "train",
    .operand = "MODEL",
    .summary = "Train a program, or fine-tune an inference model, on .npy files.",
    .example = "ocr_cls --input x=crops.npy --label angles.npy --batch-size 16 --epochs 5 "
               "--optimizer adam --learning-rate 1e-4 --output-dir tuned",
    .flags = TrainFlags(),
    .run = Train,
});

}  // namespace
}  // namespace skiff::tools
