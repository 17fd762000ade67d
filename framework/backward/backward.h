// Derives a program's backward pass, and appends it to block 0.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "skiff/framework/program/program_desc.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// The attribute `op_role`, with Paddle's values. An operator without it is a forward one.
enum class OpRole : int { kForward = 0, kBackward = 1, kOptimize = 2 };
OpRole RoleOf(const OpDesc& op);
void SetRole(OpRole role, OpDesc* op);

struct Gradient {
  std::string var;
  std::string grad;  // The variable that holds its gradient.
};

struct BackwardOptions {
  // The variables whose gradients are wanted. If empty, all persistable ones of a float type.
  std::vector<std::string> parameters = {};
  // Nothing flows through these, nor through a variable that is declared stop_gradient.
  std::set<std::string> no_grad_set = {};
};

// Returns the gradients of those parameters on which the sum of `loss` depends, in the order of
// their names. Gradients that meet are summed, and what none of the parameters needs is left out.
// It throws, and leaves the program as it was, for an operator on the way that has no grad op
// maker.
std::vector<Gradient> AppendBackward(ProgramDesc* program, const std::string& loss,
                                     const BackwardOptions& options = {});

// The same from several variables, each with its gradient, or with "" for ones.
std::vector<Gradient> AppendGradients(ProgramDesc* program, const std::vector<Gradient>& targets,
                                      const BackwardOptions& options);

}  // namespace skiff::framework
#pragma GCC visibility pop
