// Finds layer_norm spelled out along the last axis:
//   centred = x - mean(x);  centred / sqrt(mean(centred ^ 2) + epsilon) * scale + bias

#include "skiff/framework/passes/kernel_lookup.h"
#include "skiff/operators/fusion/patterns.h"

namespace skiff::operators {
namespace {

using framework::Graph;
using framework::Node;
using framework::Value;

// Whether it is of this type, and aligns its operands' last axes.
bool IsElementwise(const Node* node, std::string_view type) {
  if (!Is(node, type)) return false;
  const int axis = node->Attr<int>("axis");
  return axis == -1 || axis == node->Input("X")->meta.rank() - node->Input("Y")->meta.rank();
}

// x, if `value` is the mean of each row of x. Else null.
Value* AveragedRows(const Value* value) {
  const Node* mean = SoleProducer(value, "reduce_mean");
  if (mean == nullptr || !mean->Attr<bool>("keep_dim") || mean->Attr<bool>("reduce_all")) {
    return nullptr;
  }
  Value* x = mean->Input("X");
  const auto& axes = mean->Attr<phi::IntArray>("dim");
  const bool along_rows = x->meta.rank_known() && x->meta.rank() > 0 && axes.size() == 1 &&
                          (axes[0] == -1 || axes[0] == x->meta.rank() - 1);
  return along_rows ? x : nullptr;
}

bool IsSquareOf(const Value* square, const Value* x) {
  const Node* node = square->producer;
  if (square->SoleReader() == nullptr || node->Reads().empty() || node->Reads()[0] != x)
    return false;
  return Is(node, "square") || (Is(node, "elementwise_mul") && node->Input("Y") == x) ||
         (Is(node, "pow") && node->Attr<phi::Scalar>("factor").to<double>() == 2);
}

// If the sole reader of `*last` applies a constant for each element of a row, moves `*last` on to
// it and returns that. The size of a row must be certain, since layer_norm would not stretch it.
Value* TakeParameter(Node** last, std::string_view type, int64_t row_size) {
  const Value* rows = (*last)->Output("Out");
  Node* next = rows->SoleReader();
  if (!IsElementwise(next, type) || next->Input("X") != rows) return nullptr;
  Value* parameter = next->Input("Y");
  if (!parameter->is_constant() || parameter->meta.dims() != phi::DDim{row_size}) return nullptr;
  *last = next;
  return parameter;
}

void RecogniseAt(Graph* graph, Node* quotient) {
  const bool divides = IsElementwise(quotient, "elementwise_div");
  if (!divides && !IsElementwise(quotient, "elementwise_mul")) return;
  const Value* centred = quotient->Input("X");
  const Node* difference = ProducerFor(*quotient, centred);
  const Node* root = SoleProducer(quotient->Input("Y"), divides ? "sqrt" : "rsqrt");
  if (root == nullptr || !IsElementwise(difference, "elementwise_sub")) return;
  Value* x = difference->Input("X");
  const ScaledValue variance = TraceScales(root->Input("X"));
  const Value* square = AveragedRows(variance.input);
  if (AveragedRows(difference->Input("Y")) != x || square == nullptr ||
      !IsSquareOf(square, centred) || variance.scale != 1 || variance.shift < 0 ||
      x->meta.dtype() != phi::DataType::FLOAT32 ||
      !MayReplaceWith(*graph, *quotient, "layer_norm")) {
    return;
  }

  Node* last = quotient;
  Value* scale = TakeParameter(&last, "elementwise_mul", x->meta.dims().back());
  Value* bias = TakeParameter(&last, "elementwise_add", x->meta.dims().back());
  graph->Insert(
      last->block, last, "layer_norm", {{"X", x}, {"Scale", scale}, {"Bias", bias}},
      {{"epsilon", static_cast<float>(variance.shift)}, {"begin_norm_axis", x->meta.rank() - 1}},
      {{"Y", last->Output("Out")}});
  EraseWithProducers(graph, last);
}

void RecogniseLayerNorm(Graph* graph) {
  graph->ForEachNode([&](Node* node) { RecogniseAt(graph, node); });
}

}  // namespace

REGISTER_PASS(recognise_layer_norm, 130, RecogniseLayerNorm);

}  // namespace skiff::operators
