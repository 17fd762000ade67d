// What the command line of `skiff train` asks for.
#pragma once

#include "skiff/framework/training/trainer.h"
#include "tools/model_flags.h"

namespace skiff::tools {

std::vector<Flag> TrainFlags();

// How the run goes through the samples.
struct Course {
  explicit Course(const Arguments& arguments);

  // Nothing if the program's own is to stay.
  std::optional<double> LearningRateAt(int64_t step, int64_t total_steps) const;

  std::string folder;
  int batch_size;
  int epochs;
  bool shuffle;
  int seed;
  bool resume;
  int checkpoint_every;  // 0 leaves it to the clock.

 private:
  enum class Schedule { kConstant, kLinear, kCosine };

  std::optional<double> learning_rate_;
  Schedule schedule_;
  int warmup_steps_;
};

struct Training {
  std::unique_ptr<framework::Trainer> trainer;
  framework::FeedMap samples;
};

// Loads the model and the samples, and prepares the one for the other.
Training SetUpTraining(const Arguments& arguments);

}  // namespace skiff::tools
