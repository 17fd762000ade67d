#pragma once

#include "skiff/framework/testing/guarded_run.h"

namespace skiff::testing {

struct GradientOptions {
  // Slots, with the defaults of OpTest::CheckGrad.
  Names inputs = {};
  Names outputs = {};
  std::vector<phi::Place> places = {};  // The first gives the reference.
  // The values were chosen away from kinks and poles, so nothing is allowed for those.
  bool is_smooth = false;
  int64_t most_elements = 32;  // Of each input, that are moved alone.
  bool on_every_simd_target = true;
  Reach* reach = nullptr;
};

struct GradientFindings {
  DataType dtype;  // Of the finite differences.
  size_t inputs = 0;
  Names without_gradient = {};
  // Slopes that finite differences bear out, and those of which they tell nothing.
  int64_t confirmed = 0;
  int64_t unsure = 0;
};

// What OpTest::CheckGrad describes, with all kernels on guarded memory. Throws a Fault.
GradientFindings CheckGradient(const Case& test, const GradientOptions& options);

// The operator and its backward pass, in the case's own dtypes. It fetches the gradients, and so
// nothing if there are none.
CaseProgram BackwardProgram(const Case& test, phi::Place place);

}  // namespace skiff::testing
