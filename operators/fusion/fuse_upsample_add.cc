// Adds an upsampled image where it is needed, without making it, and takes in the gate of a
// squeeze-excite block that gives the other operand.

#include "skiff/framework/passes/kernel_lookup.h"
#include "skiff/operators/fusion/fused_node.h"
#include "skiff/operators/fusion/patterns.h"
#include "skiff/operators/fusion/upsampling.h"

namespace skiff::operators {
namespace {

bool IsAligned(const Node* node, std::string_view type) {
  return Is(node, type) && node->Attr<int>("axis") <= 0;
}

Value* OtherOperand(const Node& node, const Value* one) {
  return node.Input(node.Input("X") == one ? "Y" : "X");
}

// The operand of a product of images that has one number for each channel, or null.
Value* GateOf(const Node& mul) {
  for (Value* gate : {mul.Input("Y"), mul.Input("X")}) {
    const int64_t channels = ImageChannels(*gate);
    if (channels != 0 && gate->meta.dims()[2] == 1 && gate->meta.dims()[3] == 1 &&
        ImageChannels(*OtherOperand(mul, gate)) == channels) {
      return gate;
    }
  }
  return nullptr;
}

// x + x * gate is x * (gate + 1), in one pass over x and not two.
void FoldGateShortcut(Graph* graph) {
  graph->ForEachNode([&](Node* mul) {
    Value* gate = IsAligned(mul, "elementwise_mul") ? GateOf(*mul) : nullptr;
    Node* add = gate != nullptr ? mul->Output("Out")->SoleReader() : nullptr;
    if (!IsAligned(add, "elementwise_add")) return;
    Value* x = OtherOperand(*mul, gate);
    if (OtherOperand(*add, mul->Output("Out")) != x) return;
    Value* raised = graph->NewValue(gate->name + "@plus_1");
    graph->Insert(add->block, add, "scale", {{"X", gate}}, {{"bias", 1}}, {{"Out", raised}});
    graph->Replace(add, "elementwise_mul", {{"X", x}, {"Y", raised}}, {},
                   {{"Out", add->Output("Out")}});
    graph->Erase(mul);
  });
}

void FuseInto(Graph* graph, Node* add, const Upsampling& upsampling, Value* addend) {
  const Node* mul = SoleProducer(addend, "elementwise_mul");
  Value* gate = IsAligned(mul, "elementwise_mul") ? GateOf(*mul) : nullptr;
  graph->Insert(add->block, add, "fused_upsample",
                {{"X", upsampling.low},
                 {"Addend", gate != nullptr ? OtherOperand(*mul, gate) : addend},
                 {"Gate", gate}},
                {{"scales", std::vector<int>{upsampling.scale}}}, {{"Out", add->Output("Out")}});
  EraseWithProducers(graph, add);
}

void FuseUpsampleAdd(Graph* graph) {
  graph->ForEachNode([&](Node* add) {
    if (!IsAligned(add, "elementwise_add") || !MayReplaceWith(*graph, *add, "fused_upsample"))
      return;
    for (const Value* operand : {add->Input("Y"), add->Input("X")}) {
      const std::optional<Upsampling> upsampling = UpsamplingInto(*add, *operand);
      Value* addend = OtherOperand(*add, operand);
      if (upsampling && ImageChannels(*addend) == ImageChannels(*operand)) {
        return FuseInto(graph, add, *upsampling, addend);
      }
    }
  });
}

}  // namespace

// Before fuse_output_affine, which then moves the 1 into the gate's own convolution.
REGISTER_PASS(fold_gate_shortcut, 325, FoldGateShortcut);
REGISTER_PASS(fuse_upsample_add, 370, FuseUpsampleAdd);

}  // namespace skiff::operators
