// Goes through a graph as Reshape would, to estimate each node's time from its sizes.
#pragma once

#include <vector>

#include "skiff/framework/graph/graph.h"

namespace skiff::framework {

// Only the ratios matter. They are those of one AVX2 core.
inline constexpr double kSecondsPerFlop = 1 / 80e9;
inline constexpr double kSecondsPerByte = 1 / 20e9;
inline constexpr double kSecondsPerNode = 0.1e-6;

// 0 unless it is dense, and its dtype and sizes are known.
double Bytes(const phi::MetaTensor& tensor);

// Gives every value its real dims, or else a guess, and returns the seconds of each of `nodes`.
std::vector<double> Rehearse(const std::vector<Node*>& nodes,
                             const std::vector<phi::MetaTensor>& inputs, Graph* graph);

}  // namespace skiff::framework
