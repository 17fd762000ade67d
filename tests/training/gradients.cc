// gradients PROGRAM LOSS FOLDER [DEVICE] reads the inputs from FOLDER/<name>.npy, and writes each
// parameter's gradient to FOLDER/<parameter>.grad.npy, by the program's backward pass if it has
// one.
#include <algorithm>
#include <cstdio>

#include "skiff/framework/executor/executor.h"
#include "skiff/framework/io/npy.h"
#include "skiff/framework/registry/grad_op_maker.h"
#include "skiff/framework/training/inputs.h"
#include "skiff/framework/training/optimizer.h"

namespace skiff::framework {
namespace {

std::vector<Gradient> KeepOnlyBackward(ProgramDesc* program) {
  std::vector<Gradient> gradients;
  std::deque<OpDesc>& ops = *program->MutableBlock(0)->MutableOps();
  for (const OpDesc& op : ops) {
    if (IsOptimizerOp(op))
      gradients.push_back({op.Input("Param")[0], GradVarName(op.Input("Param")[0])});
  }
  ops.erase(std::ranges::find(ops, OpRole::kOptimize, RoleOf), ops.end());
  return gradients;
}

void WriteGradients(const std::string& path, const std::string& loss, const std::string& folder,
                    phi::Place place) {
  Model model = LoadModel(path);
  FeedMap feeds;
  for (const VarDesc& input : InputsOf(model.program))
    feeds[input.Name()] = LoadNpy(folder + "/" + input.Name() + ".npy");
  std::vector<Gradient> gradients = KeepOnlyBackward(&model.program);
  if (gradients.empty()) gradients = AppendBackward(&model.program, loss);
  std::vector<std::string> fetches(gradients.size());
  std::ranges::transform(gradients, fetches.begin(), &Gradient::grad);
  const auto results = Executor(place).Run(model.program, &model.parameters, feeds, fetches);
  for (size_t i = 0; i < results.size(); ++i)
    SaveNpy(folder + "/" + gradients[i].var + ".grad.npy", results[i]);
}

}  // namespace
}  // namespace skiff::framework

int main(int argc, char** argv) try {
  if (argc < 4) return 2;
  skiff::framework::WriteGradients(argv[1], argv[2], argv[3],
                                   skiff::phi::ParsePlace(argc > 4 ? argv[4] : "cpu"));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
