#include "skiff/framework/inference/verify.h"

#include <cstdlib>

#include "tools/model_flags.h"

namespace skiff::tools {
namespace {

using framework::Divergence;

constexpr Flag kTolerance = {"tolerance", "T",
                             "Allow T * (|value| + the tensor's largest). Default: 1e-4."};

std::string DescribeTensor(const Divergence& divergence) {
  if (divergence.tensor.empty()) return "none before the failure";
  std::string text = divergence.tensor;
  if (!divergence.op_type.empty()) text += ", written by " + divergence.op_type;
  if (divergence.earlier_writes > 0) {
    text += phi::Format(" in iteration %d", divergence.earlier_writes + 1);
  }
  return text;
}

std::string DescribePass(const Divergence& divergence) {
  return divergence.pass.empty()
             ? "unknown: the model is random, and parts from itself without passes"
             : divergence.pass;
}

int Verify(const Arguments& arguments) {
  const double tolerance = arguments.Amount(kTolerance, 1e-4);
  Config config = MakeConfig(arguments);
  config.SwitchIrOptim(false);
  const framework::FeedMap feeds = ReadInputs(arguments, InputsOf(Predictor(config)));
  const auto [compared, divergence] = framework::VerifyOptimization(
      [&] { return LoadWithinLimits(arguments.operand, arguments); }, config, feeds, tolerance);
  if (divergence) {
    PrintLine("The optimized and unoptimized runs part.");
    PrintTable({{"first tensor:", DescribeTensor(*divergence)},
                {"pass:", DescribePass(*divergence)},
                {"difference:", divergence->difference}});
    return EXIT_FAILURE;
  }
  PrintLine("The optimized and unoptimized runs agree on %d tensors, within %f.", compared,
            tolerance);
  return EXIT_SUCCESS;
}

const CommandRegistrar kRegistrar({
    .name = "verify",
    .operand = "MODEL",
    .summary = "Run with passes on and off, and name the tensor and the pass at which they part.",
    .example = "ocr_det --input x=page.npy",
    .flags = {kInput, kLod, kThreads, kTolerance, kMemoryLimit, kTimeLimit},
    .run = Verify,
});

}  // namespace
}  // namespace skiff::tools
