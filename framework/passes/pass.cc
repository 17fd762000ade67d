#include "skiff/framework/passes/pass.h"

#include <algorithm>
#include <string_view>

namespace skiff::framework {
namespace {

// In the order in which they run, whatever the order of linking.
std::vector<Pass>& Passes() {
  static auto* passes = new std::vector<Pass>;
  return *passes;
}

}  // namespace

PassRegistrar::PassRegistrar(Pass pass) {
  Passes().push_back(pass);
  std::ranges::sort(Passes(), {}, [](const Pass& each) {
    return std::pair(each.order, std::string_view(each.name));
  });
}

std::vector<std::string> PassNames() {
  std::vector<std::string> names;
  for (const Pass& pass : Passes()) names.emplace_back(pass.name);
  return names;
}

void RunPasses(const PrepareOptions& options, Graph* graph) {
  if (!options.optimize) return;
  for (const Pass& pass : Passes()) {
    if (std::ranges::count(options.skipped_passes, pass.name) == 0) pass.run(graph);
  }
}

}  // namespace skiff::framework
