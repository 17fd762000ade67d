#include <cmath>
#include <cstdlib>
#include <deque>

#include "skiff/framework/io/file.h"
#include "skiff/framework/io/npy.h"
#include "skiff/framework/pipeline/pipeline.h"
#include "skiff/phi/common/printable.h"
#include "skiff/phi/distributed/comm_context.h"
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

// All or none, so that a full disk does not leave the outputs of two runs mixed.
void Save(const std::vector<phi::DenseTensor>& outputs, const std::string& folder) {
  framework::CreateFolder(folder);
  std::deque<framework::AtomicFileWriter> writers;
  for (const phi::DenseTensor& output : outputs) {
    auto& writer = writers.emplace_back(phi::Format("%s/%d.npy", folder, writers.size()));
    writer.Write(framework::SerializeNpy(output));
    writer.Close();
  }
  for (framework::AtomicFileWriter& writer : writers) writer.Commit();
}

// Prints them, each after `label`, and writes them into `folder` if kOutputDir is given.
void Deliver(const Arguments& arguments, const std::vector<std::string>& names,
             const std::vector<phi::DenseTensor>& outputs, const std::string& folder,
             const std::string& label = "") {
  if (arguments.Has(kOutputDir)) {
    Save(outputs, outputs.empty() ? arguments.Value(kOutputDir) : folder);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    PrintLine("%s%d  %s  %s", label, i, phi::Printable(names[i]), Summarize(outputs[i]));
  }
}

void RunAlone(const Arguments& arguments, const Config& config) {
  Predictor predictor(config);
  for (const auto& [name, tensor] : ReadInputs(arguments, InputsOf(predictor))) {
    predictor.GetInputHandle(name)->CopyFrom(tensor);
  }
  predictor.Run();

  const std::vector<std::string> names = predictor.GetOutputNames();
  std::vector<phi::DenseTensor> outputs;
  outputs.reserve(names.size());
  for (const std::string& name : names) outputs.push_back(predictor.GetOutputHandle(name)->dense());
  const bool writes = arguments.Has(kOutputDir) && !names.empty();
  const std::string folder = LeaveAndClaimFolder(writes ? arguments.Value(kOutputDir) : "");
  Deliver(arguments, names, outputs, folder, RankLabel());
}

void RunInStages(const Arguments& arguments, const Config& config) {
  Pipeline pipeline(config);
  if (phi::CommContext::World().rank() != 0) {
    pipeline.Run({}, {});
    return;
  }

  const InputDescs inputs = pipeline.GetInputDescs();
  const std::vector<std::string> names = pipeline.GetOutputNames();
  const std::vector<Arguments> runs = SplitIntoRuns(arguments, inputs);
  const std::string folder = arguments.Has(kOutputDir) ? arguments.Value(kOutputDir) : "";
  size_t started = 0;
  size_t ended = 0;
  pipeline.Run(
      [&]() -> std::optional<framework::FeedMap> {
        if (started == runs.size()) return std::nullopt;
        return ReadInputs(runs[started++], inputs);
      },
      [&](const std::vector<phi::DenseTensor>& outputs) {
        if (runs.size() == 1) return Deliver(arguments, names, outputs, folder);
        PrintLine("Run %d:", ended);
        Deliver(arguments, names, outputs, phi::Format("%s/%d", folder, ended++));
      });
}

int Run(const Arguments& arguments) {
  Config config = MakeConfig(arguments);
  for (const std::string& name : arguments.Values(kFetch)) config.AddFetch(name);
  arguments.Has(kPipeline) ? RunInStages(arguments, config) : RunAlone(arguments, config);
  return EXIT_SUCCESS;
}

const CommandRegistrar kRegistrar({
    .name = "run",
    .operand = "MODEL",
    .summary = "Run a model, given as a folder or a program file, on .npy files.",
    .example = "ocr_det --input x=page.npy --output-dir out",
    .flags = {kInput, kLod, kOutputDir, kFetch, kCheckNan, kThreads, kNoOptimize, kDevice,
              kNoFallback, kPipeline, kMemoryLimit, kTimeLimit, kCommTimeout, kRing},
    .run = Run,
});

}  // namespace
}  // namespace skiff::tools
