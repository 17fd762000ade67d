// Judges a claimed derivative by a function's values nearby.
#pragma once

#include <functional>

#include "skiff/phi/common/data_type.h"

namespace skiff::testing {

// How much a sum has changed after a step.
struct Change {
  double amount = 0;
  double magnitude = 0;  // The absolute values of the terms that changed, which bound its rounding.
};

struct SlopeClaim {
  double slope;
  double scale;  // Errors count relative to this.
  phi::DataType dtype;
  // The function is known to be smooth here, and to be as exact as its dtype.
  bool is_smooth;
};

struct SlopeVerdict {
  // kUnsure is for a kink, a jump, a pole, the edge of the domain, or too much rounding.
  enum class Kind { kRight, kWrong, kUnsure };

  Kind kind;
  double measured = 0;
};

SlopeVerdict JudgeSlope(const SlopeClaim& claim, const std::function<Change(double step)>& change);

}  // namespace skiff::testing
