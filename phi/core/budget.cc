#include "skiff/phi/core/budget.h"

#include <cmath>
#include <utility>

#include "skiff/phi/common/enforce.h"
#include "skiff/phi/core/memory_account.h"

namespace skiff::phi {
namespace {

thread_local const Budget* current = nullptr;

}  // namespace

Budget::Budget(size_t memory_limit, double timeout, size_t held)
    : account_(memory_limit == 0 ? nullptr : std::make_shared<MemoryAccount>(memory_limit, held)),
      timeout_(timeout == 0 ? HUGE_VAL : timeout) {
  PADDLE_ENFORCE_GE(timeout, 0, errors::InvalidArgument("a timeout cannot be %s seconds", timeout));
}

const Budget* Budget::Current() { return current; }

void Budget::Start() {
  deadline_ = {timeout_};
  if (std::isfinite(timeout_.count())) deadline_.start = Clock::now();
  if (current != nullptr && current->deadline_.time() < deadline_.time()) {
    deadline_ = current->deadline_;
  }
  state_ = State::kWorking;
}

bool Budget::Finish() {
  deadline_ = {};
  return state_.exchange(State::kIdle) == State::kCancelled;
}

bool Budget::Cancel() {
  State seen = State::kWorking;
  return state_.compare_exchange_strong(seen, State::kCancelled) || seen == State::kCancelled;
}

bool Budget::IsInterrupted() const {
  return state_.load(std::memory_order_relaxed) == State::kCancelled ||
         (std::isfinite(deadline_.timeout.count()) && Clock::now() > deadline_.time());
}

void Budget::ThrowInterruption() const {
  PADDLE_ENFORCE(state_ != State::kCancelled, errors::Cancelled("the run was cancelled"));
  PADDLE_THROW(
      errors::ExecutionTimeout("timed out: the timeout is %s s", deadline_.timeout.count()));
}

ScopedBudget::ScopedBudget(const Budget* budget) : outer_(std::exchange(current, budget)) {}

ScopedBudget::~ScopedBudget() { current = outer_; }

}  // namespace skiff::phi
