#include "tools/train_flags.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numbers>

#include "skiff/framework/io/model_folder.h"
#include "skiff/framework/io/npy.h"
#include "skiff/framework/training/classifier_loss.h"
#include "skiff/framework/training/inputs.h"
#include "tools/ranks.h"

namespace skiff::tools {
namespace {

using framework::OptimizerOptions;
using Kind = OptimizerOptions::Kind;

constexpr Flag kLoss = {"loss", "VAR", "The variable to make small."};
constexpr Flag kLabel = {"label", "FILE.npy",
                         "In place of --loss: classes, for a cross-entropy on the model's output."};
constexpr Flag kSamples = {"input", "NAME=FILE.npy", "An input's samples, along dimension 0.",
                           true};
constexpr Flag kBatchSize = {"batch-size", "N", "Samples in each step. Required."};
constexpr Flag kEpochs = {"epochs", "E", "Passes through the samples. Default: 1."};
constexpr Flag kOutputDir = {"output-dir", "DIR",
                             "For loss.npy, the checkpoint and the trained model. Required."};
constexpr Flag kShuffle = {"shuffle", nullptr, "Take the samples in a new order in each epoch."};
constexpr Flag kSeed = {"seed", "N", "Of --shuffle and dropout. Default: 0."};
constexpr Flag kResume = {"resume", nullptr, "Go on from DIR's checkpoint, if there is one."};
constexpr Flag kCheckpointEvery = {
    "checkpoint-every", "STEPS",
    "Default: after an epoch or ten seconds, where that costs little."};

constexpr Flag kOptimizer = {"optimizer", "sgd|momentum|adam|adamw",
                             "For a program that has none of its own."};
constexpr Flag kLearningRate = {"learning-rate", "X", "Required with --optimizer."};
constexpr Flag kSchedule = {"schedule", "constant|linear|cosine",
                            "How the learning rate falls to 0 over the run. Default: constant."};
constexpr Flag kWarmup = {"warmup", "STEPS", "Raise the learning rate from 0 first."};
constexpr Flag kWeightDecay = {"weight-decay", "X", "Default: 0.01 for adamw, and otherwise 0."};
constexpr Flag kClipNorm = {"clip-norm", "X", "Clip the gradients by their global norm."};
constexpr Flag kMomentum = {"momentum", "X", "Default: 0.9."};
constexpr Flag kNesterov = {"nesterov", nullptr, "Use Nesterov's momentum."};
constexpr Flag kBeta1 = {"beta1", "X", "Of adam and adamw. Default: 0.9."};
constexpr Flag kBeta2 = {"beta2", "X", "Default: 0.999."};
constexpr Flag kEpsilon = {"epsilon", "X", "Default: 1e-8."};
constexpr Flag kLazy = {"lazy", nullptr, "Adam updates only the rows of a sparse gradient."};

constexpr Flag kFreeze = {"freeze", "PATTERN",
                          "Leave alone the parameters that match, as in 'conv*'.", true};
constexpr Flag kMode = {
    "mode", "train|as-is",
    "Of dropout and batch norms. Default: train with --label, as-is with --loss."};
constexpr Flag kFetch = {
    "fetch", "VAR", "An output of the trained model. Default: the model's own, or the loss.", true};
constexpr Flag kRecompute = {"recompute", nullptr, "Compute activations again, to save memory."};
constexpr Flag kKeep = {"keep", "VAR", "An activation that --recompute keeps. Default: it chooses.",
                        true};
constexpr Flag kOffload = {"offload", nullptr,
                           "Recompute, and move what is kept off the --device."};

// The position of the flag's value among the words of its help.
int Choice(const Arguments& arguments, const Flag& flag) {
  const std::string words = phi::Format("|%s|", flag.value);
  const std::string& value = arguments.Value(flag);
  const size_t found = words.find("|" + value + "|");
  PADDLE_ENFORCE(found != std::string::npos && value.find('|') == std::string::npos,
                 errors::InvalidArgument("--%s takes %s, not '%s'", flag.name, flag.value, value));
  return static_cast<int>(std::ranges::count(words.substr(0, found), '|'));
}

void RefuseUnless(bool applies, const Arguments& arguments, std::initializer_list<Flag> flags,
                  const char* needed) {
  for (const Flag& flag : flags) {
    PADDLE_ENFORCE(applies || !arguments.Has(flag),
                   errors::InvalidArgument("--%s needs %s", flag.name, needed));
  }
}

std::optional<OptimizerOptions> OptimizerOf(const Arguments& arguments) {
  const bool has_optimizer = arguments.Has(kOptimizer);
  OptimizerOptions options;
  if (has_optimizer) options.kind = static_cast<Kind>(Choice(arguments, kOptimizer));
  RefuseUnless(has_optimizer, arguments, {kWeightDecay, kClipNorm}, "--optimizer");
  RefuseUnless(options.kind == Kind::kMomentum, arguments, {kMomentum, kNesterov},
               "--optimizer momentum");
  RefuseUnless(options.kind >= Kind::kAdam, arguments, {kBeta1, kBeta2, kEpsilon, kLazy},
               "--optimizer adam or adamw");
  RefuseUnless(arguments.Has(kLearningRate), arguments, {kOptimizer, kSchedule, kWarmup},
               "--learning-rate");
  if (!has_optimizer) return std::nullopt;
  options.learning_rate = arguments.Amount(kLearningRate, 0);
  if (arguments.Has(kWeightDecay)) options.weight_decay = arguments.Amount(kWeightDecay, 0);
  options.clip_global_norm = arguments.Amount(kClipNorm, 0);
  options.momentum = arguments.Amount(kMomentum, options.momentum);
  options.use_nesterov = arguments.Has(kNesterov);
  options.beta1 = arguments.Amount(kBeta1, options.beta1);
  options.beta2 = arguments.Amount(kBeta2, options.beta2);
  options.epsilon = arguments.Amount(kEpsilon, options.epsilon);
  options.lazy_mode = arguments.Has(kLazy);
  return options;
}

framework::TrainerOptions OptionsOf(const Arguments& arguments) {
  const Config config = MakeConfig(arguments);
  framework::TrainerOptions options{
      .loss = arguments.Has(kLoss) ? arguments.Value(kLoss) : "",
      .optimizer = OptimizerOf(arguments),
      .frozen = arguments.Values(kFreeze),
      .train_mode = arguments.Has(kMode) ? Choice(arguments, kMode) == 0 : arguments.Has(kLabel),
      .outputs = arguments.Values(kFetch),
      .seed = static_cast<uint64_t>(arguments.Count(kSeed, 0)),
      .ring_id = 0,
      .threads = config.cpu_math_library_num_threads(),
      .prepare = config.prepare_options()};
  RefuseUnless(!config.place().is_host(), arguments, {kOffload}, "a --device");
  if (arguments.Has(kRecompute) || arguments.Has(kKeep) || arguments.Has(kOffload)) {
    options.recompute = {arguments.Values(kKeep), arguments.Has(kOffload)};
  }
  return options;
}

framework::Model LoadUnlessOverwritten(const Arguments& arguments) {
  const std::string program = framework::FindProgramFile(arguments.operand);
  const std::string weights = std::filesystem::path(program).replace_extension(".pdiparams");
  for (const auto& [source, name] :
       {std::pair{program, "/model.pdmodel"}, {weights, "/model.pdiparams"}}) {
    std::error_code absent;
    PADDLE_ENFORCE(!std::filesystem::equivalent(source, arguments.Value(kOutputDir) + name, absent),
                   errors::InvalidArgument(
                       "the trained model would replace %s: choose another --output-dir", source));
  }
  return LoadWithinLimits(program, arguments);
}

}  // namespace

std::vector<Flag> TrainFlags() {
  return {kLoss,       kLabel,        kSamples,    kBatchSize,   kEpochs,
          kOutputDir,  kShuffle,      kSeed,       kResume,      kCheckpointEvery,
          kOptimizer,  kLearningRate, kSchedule,   kWarmup,      kWeightDecay,
          kClipNorm,   kMomentum,     kNesterov,   kBeta1,       kBeta2,
          kEpsilon,    kLazy,         kFreeze,     kMode,        kFetch,
          kRecompute,  kKeep,         kOffload,    kThreads,     kNoOptimize,
          kCheckNan,   kDevice,       kNoFallback, kMemoryLimit, kTimeLimit,
          kCommTimeout};
}

Course::Course(const Arguments& arguments)
    : folder(arguments.Value(kOutputDir)),
      batch_size(arguments.Count(kBatchSize, 0)),
      epochs(arguments.Count(kEpochs, 1)),
      shuffle(arguments.Has(kShuffle)),
      seed(arguments.Count(kSeed, 0)),
      resume(arguments.Has(kResume)),
      checkpoint_every(arguments.Count(kCheckpointEvery, 0)),
      schedule_(static_cast<Schedule>(arguments.Has(kSchedule) ? Choice(arguments, kSchedule) : 0)),
      warmup_steps_(arguments.Count(kWarmup, 0)) {
  PADDLE_ENFORCE_GT(batch_size, 0,
                    errors::InvalidArgument("--batch-size must be given, and be at least 1"));
  PADDLE_ENFORCE_GT(epochs, 0, errors::InvalidArgument("--epochs must be at least 1"));
  if (arguments.Has(kLearningRate)) learning_rate_ = arguments.Amount(kLearningRate, 0);
}

std::optional<double> Course::LearningRateAt(int64_t step, int64_t total_steps) const {
  if (!learning_rate_) return std::nullopt;
  if (step < warmup_steps_) return *learning_rate_ * static_cast<double>(step + 1) / warmup_steps_;
  const double done =
      static_cast<double>(step - warmup_steps_) / static_cast<double>(total_steps - warmup_steps_);
  if (schedule_ == Schedule::kLinear) return *learning_rate_ * (1 - done);
  if (schedule_ == Schedule::kCosine)
    return *learning_rate_ * (1 + std::cos(std::numbers::pi * done)) / 2;
  return learning_rate_;
}

Training SetUpTraining(const Arguments& arguments) {
  PADDLE_ENFORCE_NE(arguments.Has(kLoss), arguments.Has(kLabel),
                    errors::InvalidArgument("give either --loss VAR or --label FILE.npy"));
  framework::TrainerOptions options = OptionsOf(arguments);
  framework::Model model = LoadUnlessOverwritten(arguments);
  PADDLE_ENFORCE(
      options.optimizer ||
          std::ranges::any_of(model.program.Block(0).AllOps(), framework::IsOptimizerOp),
      errors::InvalidArgument(
          "the program has no optimizer operators, so it needs --optimizer and --learning-rate"));
  Training training{nullptr, ReadInputs(arguments, framework::InputsOf(model.program))};
  if (arguments.Has(kLabel)) {
    RefuseUnless(options.optimizer.has_value(), arguments, {kLabel}, "--optimizer");
    const std::vector<std::string> outputs =
        options.outputs.empty() ? model.program.GetFetchTargetNames() : options.outputs;
    PADDLE_ENFORCE_EQ(
        outputs.size(), 1U,
        errors::InvalidArgument(
            "--label needs one output, but the model has %s: choose with --fetch", outputs));
    const phi::DenseTensor labels = framework::LoadNpy(arguments.Value(kLabel));
    const auto [label, loss] = framework::AppendCrossEntropy(&model.program, outputs[0], labels);
    training.samples[label] = labels;
    options.loss = loss;
  }
  framework::CountSamples(training.samples);
  training.trainer = std::make_unique<framework::Trainer>(std::move(model), options);
  return training;
}

}  // namespace skiff::tools
