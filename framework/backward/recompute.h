// Trades arithmetic for memory: the backward pass computes again what the forward pass would have
// had to keep for it.
#pragma once

#include <string>
#include <vector>

#include "skiff/framework/program/program_desc.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

struct RecomputeOptions {
  // Variables of the forward pass that are kept. Each ends a segment. If there are none, n
  // activations are cut into about sqrt(n) segments, where little passes from one to the next.
  std::vector<std::string> checkpoints = {};
  // What is kept waits in pinned host memory, and comes back one segment ahead of its use. Such a
  // program needs a device: Prepare refuses it for the CPU.
  bool offload = false;
};

// Rewrites a program that has its backward pass, with or without an optimizer. Each segment that
// ends in a checkpoint is repeated, when and as far as a gradient needs it. Random operators and
// those with side effects run once, and no persistable variable is written twice. It throws, and
// leaves the program as it was, if there is no backward pass or a checkpoint is not in the forward
// one.
void ApplyRecompute(ProgramDesc* program, const RecomputeOptions& options);

}  // namespace skiff::framework
#pragma GCC visibility pop
