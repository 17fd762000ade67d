#pragma once

#include <optional>
#include <vector>

#include "skiff/framework/backward/backward.h"
#include "skiff/framework/io/model.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// The defaults are Paddle's.
struct OptimizerOptions {
  enum class Kind { kSgd, kMomentum, kAdam, kAdamW };

  Kind kind = Kind::kSgd;
  double learning_rate = 0.001;
  // Adds this times a parameter to its gradient. AdamW shrinks the parameter itself, by 0.01 unless
  // this is set.
  std::optional<double> weight_decay = {};
  // Unless it is 0, all gradients are scaled so that their joint norm is at most this.
  double clip_global_norm = 0;

  double momentum = 0.9;
  bool use_nesterov = false;

  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  // Adam leaves alone the rows that a sparse gradient does not name.
  bool lazy_mode = false;
};

// Appends the operators that update each parameter, and adds their states and the learning rate to
// the model's parameters.
void AppendOptimizer(Model* model, const std::vector<Gradient>& gradients,
                     const OptimizerOptions& options);

// Whether it updates a parameter.
bool IsOptimizerOp(const OpDesc& op);

}  // namespace skiff::framework
#pragma GCC visibility pop
