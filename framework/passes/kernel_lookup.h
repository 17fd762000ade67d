// From a node to the registry of kernels.
#pragma once

#include "skiff/framework/graph/graph.h"

namespace skiff::framework {

// What the node's operator asks for, if it is to run on `place`.
phi::KernelKey ExpectedKey(const Node& node, phi::Place place);

// Null if there is none.
const phi::Kernel* KernelOn(const Node& node, phi::Place place);
inline bool HasKernelOn(const Node& node, phi::Place place) {
  return KernelOn(node, place) != nullptr;
}

// Throws, listing the keys, if there is none; or if it does not fit the operator or the variables.
const phi::Kernel& CheckedKernel(const Node& node, phi::KernelKey key);

// Whether a pass may give the node's work to the float32 operator `type`. It may not if that would
// take the work from the chosen device to the host.
bool MayReplaceWith(const Graph& graph, const Node& node, std::string_view type);

}  // namespace skiff::framework
