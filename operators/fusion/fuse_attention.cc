// Turns transpose(softmax(q k' + mask) v) into one operator. It reads q, k and v from before the
// transposes and slices that split the heads, and takes in the scales wherever they stand.

#include <algorithm>
#include <cmath>
#include <utility>

#include "skiff/framework/passes/kernel_lookup.h"
#include "skiff/operators/common.h"
#include "skiff/operators/fusion/affine.h"
#include "skiff/operators/fusion/patterns.h"

namespace skiff::operators {
namespace {

using framework::Graph;
using framework::Node;
using framework::Value;
using Ints = std::vector<int>;

class AttentionOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Q", "Holds q, [N, heads, queries, D].");
    AddInput("K", "Holds k, [N, heads, keys, D].");
    AddInput("V", "Holds v, [N, heads, keys, E].");
    AddInput("Mask", "Broadcasts with the scores, [N, heads, queries, keys].").AsDispensable();
    for (const char* name : {"q_axes", "k_axes", "v_axes"}) {
      AddAttr<Ints>(name, "The input's axes of batch, head and position. Features are its last.")
          .HasSize({3})
          .AtLeast(0)
          .SetDefault({0, 1, 2});
    }
    AddAttr<Ints>("parts", "For each of Q, K and V that has a fifth axis, the index along it.")
        .HasSize({3})
        .AtLeast(0)
        .SetDefault({0, 0, 0});
    AddAttr<float>("scale", "Of the scores.").SetDefault(1);
    AddAttr<float>("output_scale", "Of the result.").SetDefault(1);
    AddOutput("Out", "[N, queries, heads, E].").OfRank(4);
    AddComment(
        "softmax(scale * q k' + Mask) v * output_scale for each head. N and heads broadcast. "
        "Passes insert it.");
    CountsFlops([](const framework::OperatorContext& ctx) {
      const phi::DDim& out = ctx.Output("Out").dims();
      const int64_t keys = ctx.Input("V").dims()[ctx.Attr<Ints>("v_axes")[2]];
      return 2.0 * out.Product(0, 3) * keys * (ctx.Input("Q").dims().back() + out.back());
    });
  }
};

// A matmul of two float32 tensors of rank 4, of which only the right one may be transposed.
struct Product {
  const Node* node;
  Value* left;
  Value* right;
  bool transposes_right;
  double scale;
};

std::optional<Product> ProductOf(const Value* value) {
  const Node* node = value->producer;
  const bool is_old = Is(node, "matmul");
  if (value->SoleReader() == nullptr || !(is_old || Is(node, "matmul_v2"))) return std::nullopt;
  const Product product{node, node->Input("X"), node->Input("Y"),
                        node->Attr<bool>(is_old ? "transpose_Y" : "trans_y"),
                        is_old ? node->Attr<float>("alpha") : 1};
  if (node->Attr<bool>(is_old ? "transpose_X" : "trans_x") || !product.left->HasRank(4) ||
      !product.right->HasRank(4) || value->meta.dtype() != DataType::FLOAT32) {
    return std::nullopt;
  }
  return product;
}

// q, k or v, as a view of an earlier value.
struct Operand {
  ScaledValue source;
  Ints axes;  // Of batch, head, position and feature.
  int part = 0;
};

// The axis and the index at which `node` takes `part` out of a tensor of rank 5.
std::optional<std::pair<int, int>> FindPart(const Node* node, const Value* part) {
  const bool unstacks = Is(node, "unbind") || Is(node, "unstack");
  if (!(unstacks || Is(node, "slice"))) return std::nullopt;
  const Value* whole = node->inputs[0][0];
  if (!whole->is_dense() || !whole->HasRank(5) || !part->HasRank(4)) return std::nullopt;
  const phi::DDim& dims = whole->meta.dims();
  if (unstacks) {
    const int axis = phi::NormalizeAxis(node->Attr<int>("axis"), 5);
    const framework::Values& parts = node->outputs[0];
    if (dims[axis] != std::ssize(parts)) return std::nullopt;
    return std::pair<int, int>(axis, std::ranges::find(parts, part) - parts.begin());
  }
  const IntArray& axes = node->Attr<IntArray>("axes");
  if (axes.size() != 1 || node->Attr<IntArray>("decrease_axis") != axes) return std::nullopt;
  const int axis = phi::NormalizeAxis(axes[0], 5);
  const int64_t start = node->Attr<IntArray>("starts")[0];
  if (start < 0 || start >= dims[axis] || !std::in_range<int>(start)) return std::nullopt;
  return std::pair<int, int>(axis, start);
}

bool LookFurtherBack(const Node* node, Operand* operand) {
  if (const Ints permutation = PermutationOf(node); !permutation.empty()) {
    for (int& axis : operand->axes) axis = permutation[axis];
  } else if (const auto part = FindPart(node, operand->source.input)) {
    for (int& axis : operand->axes) axis += axis >= part->first;
    operand->part = part->second;
  } else {
    const std::optional<ScaledValue> earlier = StepBack(operand->source, node);
    if (!earlier || earlier->shift != 0) return false;
    operand->source = *earlier;
    return true;
  }
  operand->source.input = node->inputs[0][0];
  return true;
}

// The earliest view in which each position's features are side by side.
std::optional<Operand> FindOperand(const Node& reader, Value* value, bool transposed) {
  Operand operand{{value}, transposed ? Ints{0, 1, 3, 2} : Ints{0, 1, 2, 3}};
  std::optional<Operand> earliest;
  int steps = 0;
  do {
    if (operand.axes[3] == operand.source.input->meta.rank() - 1) earliest = operand;
  } while (++steps < kLongestChain &&
           LookFurtherBack(ProducerFor(reader, operand.source.input), &operand));
  if (earliest) earliest->axes.pop_back();
  return earliest;
}

// A product and the scales that follow it.
std::optional<Product> ScaledProductOf(Value* value) {
  const ScaledValue scaled = TraceScales(value);
  std::optional<Product> product = scaled.shift == 0 ? ProductOf(scaled.input) : std::nullopt;
  if (product) product->scale *= scaled.scale;
  return product;
}

struct Scores {
  Product product;
  Value* mask = nullptr;
};

std::optional<Scores> FindScores(Value* logits) {
  if (const auto product = ScaledProductOf(logits)) return Scores{*product};
  const Node* add = SoleProducer(logits, "elementwise_add");
  if (add == nullptr) return std::nullopt;
  for (const int side : {0, 1}) {
    const std::optional<Product> product = ScaledProductOf(add->inputs[side][0]);
    Value* mask = add->inputs[1 - side][0];
    const int axis = add->Attr<int>("axis");
    if (product && mask->meta.rank_known() && mask->meta.rank() <= 4 &&
        (axis == -1 || axis == 4 - mask->meta.rank())) {
      return Scores{*product, mask};
    }
  }
  return std::nullopt;
}

void FuseAttentionEndingAt(Graph* graph, Node* merge) {
  if (PermutationOf(merge) != Ints{0, 2, 1, 3}) return;
  const std::optional<Product> mix = ScaledProductOf(merge->Input("X"));
  if (!mix) return;
  const ScaledValue weights = TraceScales(mix->left);
  const Node* softmax = SoleProducer(weights.input, "softmax");
  if (softmax == nullptr || weights.shift != 0 ||
      phi::NormalizeAxis(softmax->Attr<int>("axis"), 4) != 3 ||
      !MayReplaceWith(*graph, *softmax, "fused_head_attention") ||
      !MayReplaceWith(*graph, *mix->node, "fused_head_attention")) {
    return;
  }
  const std::optional<Scores> scores = FindScores(softmax->Input("X"));
  if (!scores) return;
  const auto q = FindOperand(*merge, scores->product.left, false);
  const auto k = FindOperand(*merge, scores->product.right, !scores->product.transposes_right);
  const auto v = FindOperand(*merge, mix->right, mix->transposes_right);
  if (!q || !k || !v) return;
  const auto scale = static_cast<float>(scores->product.scale * q->source.scale * k->source.scale);
  const auto output_scale = static_cast<float>(mix->scale * weights.scale * v->source.scale);
  if (!std::isnormal(scale) || !std::isnormal(output_scale)) return;

  graph->Insert(merge->block, merge, "fused_head_attention",
                {{"Q", q->source.input},
                 {"K", k->source.input},
                 {"V", v->source.input},
                 {"Mask", scores->mask}},
                {{"q_axes", q->axes},
                 {"k_axes", k->axes},
                 {"v_axes", v->axes},
                 {"parts", Ints{q->part, k->part, v->part}},
                 {"scale", scale},
                 {"output_scale", output_scale}},
                {{"Out", merge->Output("Out")}});
  EraseWithProducers(graph, merge);
}

void FuseAttention(Graph* graph) {
  graph->ForEachNode([&](Node* node) { FuseAttentionEndingAt(graph, node); });
}

}  // namespace

REGISTER_OPERATOR(fused_head_attention, AttentionOpMaker);
REGISTER_PASS(fuse_attention, 210, FuseAttention);

}  // namespace skiff::operators
