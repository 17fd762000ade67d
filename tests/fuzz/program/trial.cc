#include "tests/fuzz/program/trial.h"

#include <algorithm>
#include <functional>

#include "hwy/targets.h"
#include "skiff/framework/backward/backward.h"
#include "skiff/framework/inference/predictor.h"
#include "skiff/framework/io/model.h"
#include "skiff/phi/core/device_context.h"
#include "skiff/phi/distributed/comm_context.h"
#include "skiff/phi/distributed/lone_transport.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/fuzz/program/conversion.h"

namespace skiff::fuzz {
namespace {

using framework::FeedMap;
using framework::ProgramDesc;
using phi::DenseTensor;

// Low, so that a huge tensor or an endless loop costs little.
constexpr size_t kMemoryLimit = 2 << 20;
constexpr double kTimeout = 0.25;

bool SetUp() {
  phi::CommContext::Adopt(phi::NewLoneTransport(), /*ring_id=*/0);  // So that it needs no MPI.
  phi::CommContext::SetTimeout(std::chrono::milliseconds(50));      // Nobody else will send.
  phi::HostAllocator().SetLimit(8 * kMemoryLimit);
  return true;
}

void ChooseInstructionSet(const Sample& sample) {
  static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  size_t choice = 0;
  for (size_t i = 1; i < targets.size(); ++i) {
    if (sample.options.contains("simd" + std::to_string(i))) choice = i;
  }
  // Asking the CPU what it has is slow in a virtual machine.
  static size_t chosen = 0;
  if (std::exchange(chosen, choice) != choice) hwy::SetSupportedTargetsForTest(targets[choice]);
}

void FetchGradients(const Sample& sample, ProgramDesc* program) {
  std::vector<framework::Gradient> targets;
  for (const std::string& name : sample.fetches) targets.push_back({name, ""});
  framework::BackwardOptions options;
  for (const Sample::Variable& variable : sample.blocks[0].variables) {
    if (variable.HasValue() && variable.dtype.starts_with("float")) {
      options.parameters.push_back(variable.name);
    }
  }
  for (const framework::Gradient& gradient : AppendGradients(program, targets, options)) {
    program->AddFetchTarget(gradient.grad);
  }
}

// As a caller would, who trusts the output's shape.
void ReadOutput(const DenseTensor& output) {
  Check(output.HasMemoryForDims(), "an output has memory for its shape");
  Check(output.layout() == phi::DataLayout::NCHW, "an output is row-major");
  phi::CopyTo(output, phi::CPUPlace());
}

class Trial {
 public:
  explicit Trial(const Sample& sample) : sample_(sample) {}

  std::string Run() && {
    if (sample_.expected.empty()) {
      Attempt([&] {
        Build();
        // What Prepare refuses with passes it nearly always refuses without.
        RunWithPasses();
        RunWithoutPasses();
      });
      return refusal_;
    }
    for (const bool optimize : {true, false}) {
      refusal_.clear();
      Attempt([&] {
        Build();
        optimize ? RunWithPasses() : RunWithoutPasses();
      });
      Check(refusal_.find(sample_.expected) != std::string::npos,
            phi::Format("it is refused with '%s', not with '%s'", sample_.expected, refusal_));
    }
    return refusal_;
  }

 private:
  // A busy machine must not change an expected refusal.
  double timeout() const { return sample_.expected.empty() ? kTimeout : 0; }

  void Build() {
    program_ = ProgramOf(sample_);
    if (sample_.options.contains("gradients")) FetchGradients(sample_, &program_);
    feeds_ = FeedsOf(sample_, /*resized=*/false);
  }

  void Attempt(const std::function<void()>& action) {
    try {
      action();
    } catch (const phi::EnforceNotMet& error) {
      // That is how the executor passes on an exception of the standard library.
      Check(error.code() != phi::ErrorCode::kExternal, error.what());
      if (refusal_.empty()) refusal_ = error.what();
      timed_out_ = timed_out_ || error.code() == phi::ErrorCode::kExecutionTimeout;
    }
  }

  // Also after a refusal, which must leave it usable.
  void RunRepeatedly(const std::function<void(const FeedMap&)>& run) {
    for (int i = 0; i < 2 && !timed_out_; ++i) Attempt([&] { run(feeds_); });
    if (sample_.resize_from == sample_.resize_to || timed_out_) return;
    const std::string earlier = refusal_;
    Attempt([&] { run(FeedsOf(sample_, /*resized=*/true)); });
    refusal_ = earlier;  // A sample need not fit its second shape.
  }

  void RunWithPasses() {
    Config config;
    config.SetCpuMathLibraryNumThreads(1);
    config.SetMemoryLimit(kMemoryLimit);
    config.SetTimeout(timeout());
    Predictor predictor({program_, WeightsOf(sample_)}, config);
    RunRepeatedly([&](const FeedMap& feeds) {
      for (const std::string& name : predictor.GetInputNames()) {
        if (feeds.contains(name)) predictor.GetInputHandle(name)->CopyFrom(feeds.at(name));
      }
      predictor.Run();
      for (const std::string& name : predictor.GetOutputNames()) {
        ReadOutput(predictor.GetOutputHandle(name)->dense());
      }
    });
  }

  void RunWithoutPasses() {
    framework::PrepareOptions options{
        .optimize = false, .memory_limit = kMemoryLimit, .timeout = timeout()};
    if (sample_.options.contains("channels_last")) options.preferred_layout = phi::DataLayout::NHWC;
    framework::Scope scope = WeightsOf(sample_);
    const auto prepared =
        framework::Executor(phi::CPUPlace(), /*threads=*/1)
            .Prepare(program_, &scope, program_.GetFeedTargetNames(), {}, options);
    RunRepeatedly([&](const FeedMap& feeds) {
      std::ranges::for_each(framework::Executor::RunPreparedContext(prepared.get(), feeds),
                            ReadOutput);
    });
  }

  const Sample& sample_;
  ProgramDesc program_;
  FeedMap feeds_;
  std::string refusal_;
  bool timed_out_ = false;
};

}  // namespace

std::string TrySample(const Sample& sample) {
  [[maybe_unused]] static const bool is_set_up = SetUp();
  ChooseInstructionSet(sample);
  return Trial(sample).Run();
}

}  // namespace skiff::fuzz
