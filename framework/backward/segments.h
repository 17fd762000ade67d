// Where recompute cuts a forward pass, if it is given no checkpoints.
#pragma once

#include <map>
#include <set>
#include <string>

#include "skiff/framework/backward/forward_pass.h"

namespace skiff::framework {

// A result of the forward pass. Operators go by their index in ForwardPass::ops.
struct Activation {
  int producer;
  int last_reader;        // In the forward pass.
  bool is_saved = false;  // The backward pass reads it.
};
using Activations = std::map<std::string, Activation>;  // By version.

// The operators after which to cut. Segments have about equal shares of what the backward pass
// reads, and each cut then moves by up to half a share to where least must be kept. `to_the_end`
// puts one after the last share too.
std::set<int> ChooseSegmentEnds(const ForwardPass& pass, const Activations& activations,
                                int forward_ops, bool to_the_end);

}  // namespace skiff::framework
