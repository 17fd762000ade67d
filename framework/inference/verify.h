// Checks that optimizing a model leaves its tensors as they were, and finds the pass that does not.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "skiff/framework/executor/executor.h"
#include "skiff/framework/inference/config.h"
#include "skiff/framework/io/model.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// Where an optimized run parts from the reference, which is a run with optimization off.
struct Divergence {
  // The first that differs, in the reference's order. Empty if the run failed before any did.
  std::string tensor;
  // How often that tensor had been written before, in a loop.
  int64_t earlier_writes = 0;
  // The reference's operator that writes it; empty for an output that no step writes.
  std::string op_type = {};
  std::string difference = {};
  // The runs agree until this is added to the passes before it. Empty if they part with no pass at
  // all, which is to say that the model is random.
  std::string pass = {};
};

struct Verification {
  // Every tensor that both runs write counts, since a pass can be wrong where the outputs hide it.
  int64_t tensors_compared = 0;
  std::optional<Divergence> divergence;
};

// `load` is called for each run, so that a faulty pass cannot spoil the weights of the next.
// `config` gives the threads and the passes to leave out. Floats may differ by
// tolerance * (|reference| + the largest |reference|). Throws if the reference cannot run.
Verification VerifyOptimization(const std::function<Model()>& load, const Config& config,
                                const FeedMap& feeds, double tolerance);

}  // namespace skiff::framework
#pragma GCC visibility pop
