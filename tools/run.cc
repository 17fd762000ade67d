#include <cmath>
#include <cstdlib>

#include "skiff/framework/io/file.h"
#include "skiff/framework/io/npy.h"
#include "tools/model_flags.h"
#include "tools/ranks.h"

namespace skiff::tools {
namespace {

constexpr Flag kOutputDir = {"output-dir", "DIR", "Write the outputs there as 0.npy, 1.npy..."};
constexpr Flag kFetch = {"fetch", "VAR", "Make any variable an output, after the model's own.",
                         true};

std::string ListElements(const phi::DenseTensor& tensor) {
  std::vector<phi::Scalar> elements(tensor.numel());
  for (int64_t i = 0; i < tensor.numel(); ++i) elements[i] = phi::GetElement(tensor, i);
  return phi::Print(elements);
}

std::string Statistics(const phi::DenseTensor& tensor) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  double sum = 0;
  int64_t nans = 0;
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    const auto value = phi::GetElement(tensor, i).to<double>();
    if (std::isnan(value)) {
      ++nans;
      continue;
    }
    low = std::min(low, value);
    high = std::max(high, value);
    sum += value;
  }
  if (nans == tensor.numel()) return "all NaN";
  return phi::Format("min %f, max %f, mean %f%s", low, high, sum / (tensor.numel() - nans),
                     nans > 0 ? phi::Format(", %d NaN", nans) : "");
}

std::string Summarize(const phi::DenseTensor& tensor) {
  constexpr int64_t kMostListed = 8;
  if (tensor.dtype() == phi::DataType::UNDEFINED) return "never written";
  return phi::Format("%s  %s%s", phi::ToString(tensor),
                     tensor.numel() <= kMostListed ? ListElements(tensor) : Statistics(tensor),
                     tensor.lod().empty() ? "" : phi::Format("  LoD %s", tensor.lod()));
}

int Run(const Arguments& arguments) {
  Config config = MakeConfig(arguments);
  for (const std::string& name : arguments.Values(kFetch)) config.AddFetch(name);
  Predictor predictor(config);
  for (const auto& [name, tensor] : ReadInputs(arguments, InputsOf(predictor))) {
    predictor.GetInputHandle(name)->CopyFrom(tensor);
  }
  predictor.Run();

  const bool writes = arguments.Has(kOutputDir) && !predictor.GetOutputNames().empty();
  const std::string folder = LeaveAndClaimFolder(writes ? arguments.Value(kOutputDir) : "");
  if (arguments.Has(kOutputDir)) {
    framework::CreateFolder(writes ? folder : arguments.Value(kOutputDir));
  }
  int index = 0;
  for (const std::string& name : predictor.GetOutputNames()) {
    const auto output = predictor.GetOutputHandle(name);
    PrintLine("%s%d  %s  %s", RankLabel(), index, name, Summarize(output->dense()));
    if (writes) framework::SaveNpy(phi::Format("%s/%d.npy", folder, index), output->dense());
    ++index;
  }
  return EXIT_SUCCESS;
}

const CommandRegistrar kRegistrar({
    .name = "run",
    .operand = "MODEL",
    .summary = "Run a model, given as a folder or a program file, on .npy files.",
    .example = "ocr_det --input x=page.npy --output-dir out",
    .flags = {kInput, kLod, kOutputDir, kFetch, kCheckNan, kThreads, kNoOptimize, kDevice,
              kNoFallback, kCommTimeout, kRing},
    .run = Run,
});

}  // namespace
}  // namespace skiff::tools
