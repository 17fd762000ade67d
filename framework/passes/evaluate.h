#pragma once

#include "skiff/framework/graph/graph.h"
#include "skiff/phi/core/device_context.h"

namespace skiff::framework {

// Runs a node whose kernel is chosen and which reads only constants, and puts constants in its
// place. The context is of the node's place.
void Evaluate(const phi::DeviceContext& dev_ctx, Node* node, Graph* graph);

}  // namespace skiff::framework
