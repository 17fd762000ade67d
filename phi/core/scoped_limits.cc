#include "skiff/phi/core/scoped_limits.h"

#include <optional>

#include "skiff/phi/core/budget.h"

namespace skiff::phi {

struct ScopedLimits::State {
  State(size_t memory_limit, double timeout) : budget(memory_limit, timeout) {
    budget.Start();  // While the outer one is still in force.
    scope.emplace(&budget);
  }

  Budget budget;
  std::optional<ScopedBudget> scope;
};

ScopedLimits::ScopedLimits(size_t memory_limit, double timeout)
    : state_(std::make_unique<State>(memory_limit, timeout)) {}

ScopedLimits::~ScopedLimits() = default;

void CheckInterruption() {
  const Budget* budget = Budget::Current();
  if (budget != nullptr && budget->IsInterrupted()) budget->ThrowInterruption();
}

}  // namespace skiff::phi
