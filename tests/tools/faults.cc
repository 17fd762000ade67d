// Things that are wrong on purpose, for `skiff verify` to find. Only skiff_faulty has them.
#include <algorithm>

#include "skiff/framework/passes/pass.h"
#include "skiff/framework/registry/op_registry.h"
#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/kernels/cpu/common.h"

namespace skiff::framework {
namespace {

void DropBias(Graph* graph) {
  graph->ForEachNode([](Node* node) {
    if (node->type() != "scale") return;
    Attribute& bias = node->attrs[node->proto().AttrIndex("bias")];
    bias = Attribute(0.0F).ConvertTo(bias.type());
  });
}

void RejectTanh(Graph* graph) {
  graph->ForEachNode([](Node* node) {
    PADDLE_ENFORCE_NE(node->type(), "tanh", errors::Unimplemented("this pass cannot take tanh"));
  });
}

class UnaryOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of any shape.");
    AddOutput("Out", "Like X.");
    AddComment("Gives an answer that cannot be relied on.");
  }
};

DECLARE_INFER_SHAPE_FUNCTOR(unary, Unchanged, PD_INFER_META(phi::UnchangedInferMeta));

template <typename T, typename Context>
void CountCallsKernel(const Context& dev_ctx, const phi::DenseTensor& /*x*/,
                      phi::DenseTensor* out) {
  static T calls = 0;
  std::fill_n(dev_ctx.template Alloc<T>(out), out->numel(), ++calls);
}

template <typename T, typename Context>
void ShowLayoutKernel(const Context& dev_ctx, const phi::DenseTensor& x, phi::DenseTensor* out) {
  std::fill_n(dev_ctx.template Alloc<T>(out), out->numel(), x.layout() == phi::DataLayout::NHWC);
}

}  // namespace

REGISTER_OPERATOR(count_calls, UnaryOpMaker, Unchanged);
PD_REGISTER_KERNEL(count_calls, CPU, ALL_LAYOUT, CountCallsKernel, float) {}
REGISTER_OPERATOR(show_layout, UnaryOpMaker, Unchanged);
PD_REGISTER_KERNEL(show_layout, CPU, ALL_LAYOUT, ShowLayoutKernel, float) {}
PD_REGISTER_KERNEL(show_layout, CPU, NHWC, ShowLayoutKernel, float) {}

REGISTER_PASS(drop_bias, 190, DropBias);
REGISTER_PASS(reject_tanh, 950, RejectTanh);

}  // namespace skiff::framework
