#include <cstdlib>

#include "absl/strings/str_replace.h"
#include "skiff/framework/graph/variable_uses.h"
#include "skiff/framework/inference/drawing.h"
#include "skiff/framework/io/model.h"
#include "skiff/framework/registry/unknown_operators.h"
#include "skiff/phi/common/printable.h"
#include "tools/drawing.h"
#include "tools/model_flags.h"

namespace skiff::tools {
namespace {

using framework::ProgramDesc;
using framework::StepInfo;

constexpr Flag kPlan = {"plan", nullptr,
                        "Show the steps that would run, and why each has its kernel."};
constexpr Flag kGraph = {"graph", "FILE.svg",
                         "Draw the program after passes, or before with --no-optimize."};

void PrintVariables(const char* title, const std::vector<std::string>& names,
                    const ProgramDesc& program) {
  PrintLine("%s: %d", title, names.size());
  Table rows;
  for (const std::string& name : names) {
    std::vector<std::string>& row = rows.emplace_back(1, name);
    const framework::VarDesc* var = program.FindVarRecursive(0, name);
    if (var == nullptr || var->GetDataType() == phi::DataType::UNDEFINED) continue;
    row.push_back(DeclaredType(*var));
    if (var->GetLoDLevel() > 0) row.push_back(phi::Format("LoD level %d", var->GetLoDLevel()));
  }
  PrintTable(rows);
}

void PrintOperatorCounts(const ProgramDesc& program) {
  std::map<std::string, int> counts;
  int total = 0;
  for (int block = 0; block < program.Size(); ++block) {
    for (const framework::OpDesc& op : program.Block(block).AllOps()) {
      if (framework::IsFeedOrFetch(op)) continue;
      ++counts[op.Type()];
      ++total;
    }
  }
  std::multimap<int, std::string, std::greater<>> commonest_first;
  for (const auto& [type, count] : counts) commonest_first.emplace(count, type);
  Table rows;
  for (const auto& [count, type] : commonest_first) rows.push_back({type, phi::Print(count)});
  PrintLine("Operators: %d%s", total,
            program.Size() > 1 ? phi::Format(", in %d blocks", program.Size()) : "");
  PrintTable(rows);
}

void PrintWeights(const framework::Scope& parameters) {
  int tensors = 0;
  int64_t elements = 0;
  size_t bytes = 0;
  for (const std::string& name : parameters.LocalVarNames()) {
    if (!parameters.FindVar(name)->IsType<phi::DenseTensor>()) continue;
    ++tensors;
    elements += parameters.GetTensor(name).numel();
    bytes += parameters.GetTensor(name).nbytes();
  }
  PrintLine("Weights: %d, with %d elements in %d bytes (%s MB)", tensors, elements, bytes,
            Fixed(bytes / (1024.0 * 1024), 2));
}

std::string Where(const StepInfo& step) {
  return step.copied_from ? phi::Format("%s -> %s", *step.copied_from, step.place)
                          : ToString(step.place);
}

void PrintPlan(const std::vector<StepInfo>& steps) {
  Table rows = {{"step", "actor", "place", "operator", "kernel key", "variables"}};
  int copies = 0;
  for (const StepInfo& step : steps) {
    const bool has_kernel = !step.explanation.empty();
    rows.push_back({phi::Print(rows.size() - 1), phi::Print(step.actor), Where(step),
                    std::string(size_t{2} * step.depth, ' ') + step.type,
                    has_kernel ? ToString(step.key) : "",
                    phi::Format("%s -> %s%s", Join(step.inputs), Join(step.outputs),
                                step.why_on_host.empty() ? "" : "  [" + step.why_on_host + "]")});
    copies += step.copied_from.has_value();
  }
  PrintLine("Steps: %d, of which %d are copies", steps.size(), copies);
  PrintTable(rows);
}

void PrintExplanations(const std::vector<StepInfo>& steps) {
  PrintLine("\nWhy:");
  for (size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].explanation.empty()) continue;
    PrintLine("  step %d, %s, %s", i, steps[i].type,
              absl::StrReplaceAll(steps[i].explanation, {{"\n", "\n      "}}));
  }
}

void Draw(const Arguments& arguments) {
  framework::Model model = LoadWithinLimits(arguments.operand, arguments);
  if (arguments.Has(kNoOptimize) && !arguments.Has(kDevice)) {
    return SaveDrawing(DrawProgram(model.program), arguments.Value(kGraph));
  }
  SaveDrawing(DrawPlan(std::move(model), MakeConfig(arguments).prepare_options()),
              arguments.Value(kGraph));
}

int Inspect(const Arguments& arguments) {
  if (arguments.Has(kGraph)) Draw(arguments);
  if (arguments.Has(kPlan)) {
    const std::vector<StepInfo> steps = Predictor(MakeConfig(arguments)).Steps();
    PrintPlan(steps);
    PrintExplanations(steps);
  }
  if (arguments.Has(kGraph) || arguments.Has(kPlan)) return EXIT_SUCCESS;
  for (const Flag& flag : {kNoOptimize, kDevice, kNoFallback}) {
    PADDLE_ENFORCE(!arguments.Has(flag),
                   errors::InvalidArgument("--%s needs --plan or --graph", flag.name));
  }
  const framework::Model model = LoadWithinLimits(arguments.operand, arguments);
  PrintVariables("Inputs", model.program.GetFeedTargetNames(), model.program);
  PrintVariables("Outputs", model.program.GetFetchTargetNames(), model.program);
  PrintOperatorCounts(model.program);
  PrintWeights(model.parameters);
  const std::vector<std::string> unknown = framework::UnknownOperators(model.program);
  PrintLine("Operators that Skiff lacks: %s",
            unknown.empty() ? "none" : phi::Printable(Join(unknown)));
  return EXIT_SUCCESS;
}

const CommandRegistrar kRegistrar({
    .name = "inspect",
    .operand = "MODEL",
    .summary = "Show a model's inputs, outputs, operators and weights, and what Skiff lacks.",
    .example = "ocr_det",
    .flags = {kPlan, kGraph, kNoOptimize, kDevice, kNoFallback, kMemoryLimit, kTimeLimit},
    .run = Inspect,
});

}  // namespace
}  // namespace skiff::tools
