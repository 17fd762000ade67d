#include "skiff/framework/passes/pass.h"

#include <algorithm>
#include <list>
#include <string_view>

#include "skiff/framework/passes/kernel_lookup.h"
#include "skiff/phi/core/kernel_factory.h"

namespace skiff::framework {
namespace {

// In the order in which they run, whatever the order of linking.
std::vector<Pass>& Passes() {
  static auto* passes = new std::vector<Pass>;
  return *passes;
}

constexpr int kFirstOrderThatMatchesTypes = 120;

bool HasOverriddenKernel(const Graph& graph, const Node& node) {
  const auto overrides = phi::KernelFactory::Instance().Overrides(node.proto().kernel_name);
  if (overrides.empty()) return false;
  const bool on_device = !node.host_only && HasKernelOn(node, graph.device);
  const phi::KernelKey key = ExpectedKey(node, on_device ? graph.device : phi::CPUPlace());
  return std::ranges::any_of(overrides, [&](const phi::Kernel* kernel) {
    const phi::KernelKey own = kernel->key();
    return (own.backend() == key.backend() || own.backend() == phi::Backend::ALL_BACKEND) &&
           (own.dtype() == key.dtype() || own.dtype() == phi::DataType::ALL_DTYPE);
  });
}

// While it lasts, a node has its slots but a type that no pattern matches. So no pass can fuse away
// a kernel that the user has brought, and none has to remember not to.
class Disguise {
 public:
  explicit Disguise(Node* node) : node_(node), real_(node->op) {
    nameless_.proto = real_->proto;
    nameless_.proto.type.clear();
    nameless_.proto.kernel_name.clear();
    node->op = &nameless_;
  }
  ~Disguise() { node_->op = real_; }

 private:
  Node* node_;
  const OpInfo* real_;
  OpInfo nameless_;
};

void RunPass(const Pass& pass, Graph* graph) {
  std::list<Disguise> disguises;
  if (pass.order >= kFirstOrderThatMatchesTypes) {
    for (Node* node : graph->Nodes()) {
      if (HasOverriddenKernel(*graph, *node)) disguises.emplace_back(node);
    }
  }
  pass.run(graph);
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
    if (std::ranges::count(options.skipped_passes, pass.name) == 0) RunPass(pass, graph);
  }
}

}  // namespace skiff::framework
