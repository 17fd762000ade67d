// A plug-in with the operator `duplicate`. The build's macro chooses what is wrong with it.

#include "skiff/framework/registry/op_registry.h"
#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/infermeta/common.h"

namespace skiff {
namespace {

class DuplicateOpMaker : public framework::OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Any tensor.");
    AddOutput("Out", "The same.");
  }
};

template <typename T, typename Context>
void DuplicateKernel(const Context& dev_ctx, const phi::DenseTensor& x, phi::DenseTensor* out) {
  phi::Copy(dev_ctx, x, out);
}

}  // namespace

REGISTER_OPERATOR(duplicate, DuplicateOpMaker);
PD_REGISTER_INFER_META_FN(duplicate, phi::UnchangedInferMeta);
PD_REGISTER_KERNEL(duplicate, CPU, ALL_LAYOUT, DuplicateKernel, float) {}

#if defined(CLASH)
PD_REGISTER_KERNEL(relu, CPU, ALL_LAYOUT, DuplicateKernel, float) {}
#elif defined(OUTDATED)
const phi::detail::KernelRegistrar kOutdated([](phi::KernelFactory* /*factory*/) {}, "0.0.1");
#endif

}  // namespace skiff
