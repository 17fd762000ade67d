#pragma once

#include <vector>

#include "skiff/framework/graph/graph.h"

namespace skiff::framework {

// Runs InferVarType and InferShape on what is known before the program runs, and sets the metadata
// of the node's outputs. If all the inputs' ranks are known, an error is one that no input could
// avoid, and is thrown. If not, the outputs' ranks are unknown too, and any error waits for
// Reshape.
void InferStaticMeta(const Node& node);

// Appends a host tensor's elements, for an attribute that it overrides.
void AppendElements(const phi::DenseTensor& tensor, std::vector<phi::Scalar>* elements);

}  // namespace skiff::framework
