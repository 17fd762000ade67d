// Passes that are wrong on purpose, for `skiff verify` to find. Only skiff_faulty has them.
#include "skiff/framework/passes/pass.h"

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

}  // namespace

REGISTER_PASS(drop_bias, 190, DropBias);
REGISTER_PASS(reject_tanh, 950, RejectTanh);

}  // namespace skiff::framework
