#include "skiff/phi/core/interruption.h"

#include <utility>

#include "skiff/phi/common/enforce.h"

namespace skiff::phi {
namespace {

thread_local const Interruption* current = nullptr;

}  // namespace

Interruption::Interruption(double timeout) : timeout_(timeout) {
  PADDLE_ENFORCE_GE(timeout, 0, errors::InvalidArgument("a timeout cannot be %s seconds", timeout));
}

void Interruption::Start() {
  started_ = std::chrono::steady_clock::now();
  state_ = State::kWorking;
}

bool Interruption::Cancel() {
  State seen = State::kWorking;
  return state_.compare_exchange_strong(seen, State::kCancelled) || seen == State::kCancelled;
}

void Interruption::Check() const {
  PADDLE_ENFORCE(state_.load(std::memory_order_relaxed) != State::kCancelled,
                 errors::Cancelled("the run was cancelled"));
  PADDLE_ENFORCE(
      timeout_.count() == 0 || std::chrono::steady_clock::now() - started_ < timeout_,
      errors::ExecutionTimeout("the timeout of %s seconds has passed", timeout_.count()));
}

ScopedInterruption::ScopedInterruption(const Interruption* interruption)
    : outer_(std::exchange(current, interruption)) {}

ScopedInterruption::~ScopedInterruption() { current = outer_; }

const Interruption* ScopedInterruption::Current() { return current; }

void CheckInterruption() {
  if (current != nullptr) current->Check();
}

}  // namespace skiff::phi
