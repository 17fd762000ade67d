// Swish, hard swish and GELU are each x times a gate of x, and models older than those operators
// spell them so. As one operator they can move into an epilogue.

#include <cmath>
#include <numbers>

#include "skiff/framework/passes/kernel_lookup.h"
#include "skiff/operators/fusion/affine.h"
#include "skiff/operators/fusion/patterns.h"

namespace skiff::operators {
namespace {

using framework::Graph;
using framework::Node;
using framework::Value;

// Files hold such constants as 1 / 6 to six or seven digits.
bool IsAbout(double number, double exact) { return std::abs(number - exact) <= 1e-6 * exact; }

// `factor` times the operator `type`.
struct Spelled {
  const char* type;
  double factor;
};

// For a gate of clip(inner, 0, top).
std::optional<Spelled> AsHardSwish(double slope, double offset, double top) {
  if (!(top > 0 && IsAbout(slope / top, 1.0 / 6) && IsAbout(offset / top, 0.5)))
    return std::nullopt;
  return Spelled{"hard_swish", top};
}

// What x * (gate(inner) + shift) is, where `inner` is x scaled and shifted.
std::optional<Spelled> Recognise(const Node* gate, const ScaledValue& inner, double shift) {
  if (Is(gate, "erf") && IsAbout(inner.scale, 1 / std::numbers::sqrt2) && inner.shift == 0 &&
      shift == 1) {
    return Spelled{"gelu", 2};
  }
  if (shift != 0) return std::nullopt;
  if (Is(gate, "sigmoid") && inner.scale == 1 && inner.shift == 0) return Spelled{"swish", 1};
  if (Is(gate, "relu6")) return AsHardSwish(inner.scale, inner.shift, 6);
  if (Is(gate, "clip") && gate->Attr<phi::Scalar>("min").to<double>() == 0) {
    return AsHardSwish(inner.scale, inner.shift, gate->Attr<phi::Scalar>("max").to<double>());
  }
  if (Is(gate, "hard_sigmoid")) {
    const double slope = gate->Attr<float>("slope");
    return AsHardSwish(inner.scale * slope, inner.shift * slope + gate->Attr<float>("offset"), 1);
  }
  return std::nullopt;
}

// Returns whether `product`, of these two values, was such an activation.
bool Rewrite(Graph* graph, Node* product, Value* plain_side, Value* gate_side) {
  const ScaledValue x = TraceScales(plain_side);
  const ScaledValue gated = TraceScales(gate_side);
  const Node* gate = gated.input->producer;
  if (x.shift != 0 || gated.input->SoleReader() == nullptr || gate->Reads().size() != 1)
    return false;
  const ScaledValue inner = TraceScales(gate->Reads()[0]);
  const std::optional<Spelled> spelled = Recognise(gate, inner, gated.shift / gated.scale);
  if (inner.input != x.input || !spelled || !MayReplaceWith(*graph, *product, spelled->type)) {
    return false;
  }

  // The division by 6 or by 2 often comes last.
  Node* last = product;
  for (double factor = spelled->factor * x.scale * gated.scale; !IsAbout(factor, 1);) {
    const Value* out = last->outputs[0][0];
    last = out->SoleReader();
    const std::optional<Affine> after = last != nullptr ? AffineOf(*last, *out, {}) : std::nullopt;
    if (!after || after->shift[0] != 0) return false;
    factor *= after->scale[0];
  }
  graph->Insert(last->block, last, spelled->type, {{"X", x.input}}, {},
                {{"Out", last->outputs[0][0]}});
  EraseWithProducers(graph, last);
  return true;
}

void RecogniseActivations(Graph* graph) {
  graph->ForEachNode([&](Node* node) {
    if (!Is(node, "elementwise_mul")) return;
    Value* x = node->Input("X");
    Value* y = node->Input("Y");
    if (x->meta.dtype() == phi::DataType::FLOAT32 && !Rewrite(graph, node, x, y)) {
      Rewrite(graph, node, y, x);
    }
  });
}

}  // namespace

REGISTER_PASS(recognise_activations, 130, RecogniseActivations);

}  // namespace skiff::operators
