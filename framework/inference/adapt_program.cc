#include "skiff/framework/inference/adapt_program.h"

#include <algorithm>

#include "skiff/framework/registry/op_info.h"

namespace skiff::framework {
namespace {

// Some exports leave dropout in training mode, which Paddle's predictor overrides too.
void SwitchOffRandomness(ProgramDesc* program) {
  const auto& operators = OpInfoMap::Instance();
  for (int id = 0; id < program->Size(); ++id) {
    for (OpDesc& op : *program->MutableBlock(id)->MutableOps()) {
      if (operators.Has(op.Type()) && operators.Get(op.Type()).proto.is_random) {
        op.SetAttr("is_test", true);
      }
    }
  }
}

// Those that have the most characters in common with `wanted` at their two ends.
std::vector<std::string> NearestNames(const BlockDesc& block, const std::string& wanted) {
  constexpr size_t kMostNames = 5;
  std::vector<std::string> names;
  for (const auto& [name, var] : block.AllVars()) {
    if (var.GetType() == VarType::DENSE_TENSOR) names.push_back(name);
  }
  std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) {
    const auto start = std::ranges::mismatch(name, wanted).in1 - name.begin();
    const auto end = std::mismatch(name.rbegin(), name.rend(), wanted.rbegin(), wanted.rend());
    return std::min(start + (end.first - name.rbegin()), std::ssize(name));
  });
  names.resize(std::min(names.size(), kMostNames));
  return names;
}

void AddFetch(const std::string& name, ProgramDesc* program) {
  if (program->Block(0).FindVar(name) != nullptr) return program->AddFetchTarget(name);
  for (int block = 1; block < program->Size(); ++block) {
    PADDLE_ENFORCE(program->Block(block).FindVar(name) == nullptr,
                   phi::errors::InvalidArgument(
                       "cannot fetch %s, which lasts only while block %d runs", name, block));
  }
  PADDLE_THROW(phi::errors::NotFound(
      "cannot fetch %s: the model has no such variable; the nearest names are %s", name,
      NearestNames(program->Block(0), name)));
}

}  // namespace

void AdaptForInference(const Config& config, ProgramDesc* program) {
  for (const std::string& name : config.extra_fetches()) AddFetch(name, program);
  SwitchOffRandomness(program);
}

}  // namespace skiff::framework
