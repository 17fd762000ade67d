#pragma once

#include "skiff/framework/testing/fault.h"
#include "skiff/framework/testing/guarded_run.h"

namespace skiff::testing {

// Compares an operator's kernels with one another, on a case that has no expected results. Another
// dtype is compared with the case's own, and another layout or backend with the row-major kernel of
// its dtype on `home`.
class KeyCheck {
 public:
  KeyCheck(const Case& test, DataType dtype, phi::Place home, Reach* reach)
      : test_(test), dtype_(dtype), home_(home), reach_(reach) {}

  // Each has one dtype: a kernel for them all is tried with each.
  std::vector<Target> Targets(const std::vector<phi::Place>& places) const;
  Check CheckOf(const Target& target) const;
  // Runs the target on guarded memory, and throws a Fault if it disagrees. Returns false if there
  // was nothing for it to agree with.
  bool Compare(const Target& target) const;

 private:
  // Nothing if the operator lacks the dtype.
  std::optional<GuardedResult> Run(const Case& test, const Target& target) const;
  std::optional<GuardedResult> InOtherDtype(const Case& test, const GuardedResult& got,
                                            DataType dtype) const;

  const Case& test_;
  DataType dtype_;
  phi::Place home_;
  Reach* reach_;
  // From the best instruction set, which each of the others is then compared with.
  mutable std::optional<GuardedResult> own_result_;
};

}  // namespace skiff::testing
