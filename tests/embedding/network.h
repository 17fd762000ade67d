#pragma once

#include "tests/support/programs.h"

namespace skiff::testing {

// Large enough to be shared among threads, with a batch norm that Prepare folds.
inline TestProgram Network() {
  TestProgram p;
  const auto features = p.BatchNorm(p.Conv(p.Input("x", 4), {8, 8, 3, 3}), 8);
  p.Fetch(p.Unary("sigmoid", p.Unary("scale", features, {{"scale", 0.37F}})));
  return p;
}

inline DenseTensor Answer(Predictor* predictor) {
  return Predict(predictor, {{"x", Random({1, 8, 80, 80}, 1)}})[0];
}

}  // namespace skiff::testing
