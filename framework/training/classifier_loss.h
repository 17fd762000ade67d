#pragma once

#include <string>

#include "skiff/framework/program/program_desc.h"
#include "skiff/phi/core/meta_tensor.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

struct ClassifierLoss {
  std::string label;  // A new input.
  std::string loss;
};

// Appends the mean cross-entropy between a classifier's output and labels that have the dtype and
// rank of `labels`. The output is a softmax's, a sigmoid's, or else logits in the last dimension.
// Labels are class indices, with or without a dimension of 1 for the classes, or probabilities
// shaped like the output.
ClassifierLoss AppendCrossEntropy(ProgramDesc* program, const std::string& output,
                                  const phi::MetaTensor& labels);

}  // namespace skiff::framework
#pragma GCC visibility pop
