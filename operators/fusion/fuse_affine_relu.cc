// Joins a relu to the batch norm before it, where no convolution could take them: that is how
// DenseNet's blocks start.

#include <algorithm>

#include "skiff/framework/passes/kernel_lookup.h"
#include "skiff/operators/common.h"
#include "skiff/operators/fusion/affine.h"
#include "skiff/operators/fusion/patterns.h"

namespace skiff::operators {
namespace {

using framework::Graph;
using framework::Node;
using framework::Value;

class AffineReluOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of rank 2 or more.");
    AddInput("Scale", "[C].");
    AddInput("Bias", "[C].");
    AddDataFormatAttr("data_layout");
    AddOutput("Out", "Like X.").MayOverwrite("X");
    AddComment("Out = relu(X * Scale[c] + Bias[c]), for each channel c. Passes insert it.");
    CountsFlops(
        [](const framework::OperatorContext& ctx) { return 3.0 * ctx.Output("Out").numel(); });
  }
};

// The sole reader of the node's first output, if that is a relu and both may be replaced.
Node* ReluAfter(const Graph& graph, const Node* node) {
  constexpr const char* kType = "fused_affine_relu";
  const Value* sums = node->outputs[0][0];
  Node* relu = sums->SoleReader();
  const bool fits = Is(relu, "relu") && sums->meta.dtype() == DataType::FLOAT32 &&
                    MayReplaceWith(graph, *node, kType) && MayReplaceWith(graph, *relu, kType);
  return fits ? relu : nullptr;
}

Value* NewVector(Graph* graph, std::string name, const std::vector<double>& numbers) {
  phi::DenseTensor vector(DataType::FLOAT32, {std::ssize(numbers)});
  std::ranges::copy(numbers, vector.data<float>());
  return graph->NewConstant(std::move(name), vector);
}

void FuseAffineRelu(Graph* graph) {
  graph->ForEachNode([&](Node* norm) {
    if (!Is(norm, "batch_norm") && !Is(norm, "affine_channel")) return;
    Value* x = norm->Input("X");
    const Value* sample = norm->Input(Is(norm, "batch_norm") ? "Mean" : "Scale");
    if (!sample->is_constant() || x->meta.rank() < 2) return;
    const auto [affine, last] = FindAffineChain(norm, x, {sample->meta.numel(), 1});
    Node* relu = last != nullptr ? ReluAfter(*graph, last) : nullptr;
    if (relu == nullptr) return;
    graph->Insert(relu->block, relu, "fused_affine_relu",
                  {{"X", x},
                   {"Scale", NewVector(graph, sample->name + "@scale", affine.scale)},
                   {"Bias", NewVector(graph, sample->name + "@bias", affine.shift)}},
                  {}, {{"Out", relu->Output("Out")}});
    EraseWithProducers(graph, relu);
  });
}

}  // namespace

REGISTER_OPERATOR(fused_affine_relu, AffineReluOpMaker);
// Last, since it only gets what every other pass has left.
REGISTER_PASS(fuse_affine_relu, 900, FuseAffineRelu);

}  // namespace skiff::operators
