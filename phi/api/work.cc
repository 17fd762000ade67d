#include "skiff/phi/api/work.h"

#include <atomic>
#include <map>
#include <mutex>

#include "skiff/phi/backends/context_pool.h"
#include "skiff/phi/backends/custom/custom_context.h"

namespace skiff::phi::api {

// Only the holder of the pool's lock may change it.
class Work::Ledger {
 public:
  explicit Ledger(Place place)
      : dev_ctx_(static_cast<const CustomContext&>(*DeviceContextPool::Instance().Get(place))) {}

  static Ledger& Of(Place place) {
    static std::mutex mutex;
    static auto* ledgers = new std::map<Place, Ledger>;  // Like the pool, never destroyed.
    const std::lock_guard lock(mutex);
    return ledgers->try_emplace(place, place).first->second;
  }

  const CustomContext& dev_ctx() const { return dev_ctx_; }
  int64_t Add() { return ++queued_; }
  bool IsSettled(int64_t number) const { return number <= settled_; }

  // Waits for the stream, which then works again and holds no memory, and settles all its work.
  void Drain(std::optional<EnforceNotMet> failure = {}) {
    try {
      dev_ctx_.Wait();
    } catch (const EnforceNotMet& error) {
      failure = error;
    }
    if (failure && settled_ < queued_) {
      const std::lock_guard lock(losses_mutex_);
      losses_.emplace(queued_, Loss{settled_ + 1, *failure});
    }
    settled_ = queued_;
  }

  void ThrowIfFailed(int64_t number) const {
    const std::lock_guard lock(losses_mutex_);
    const auto loss = losses_.lower_bound(number);
    if (loss != losses_.end() && loss->second.first <= number) {
      PADDLE_THROW(EnforceNotMet(loss->second.error));
    }
  }

 private:
  struct Loss {
    int64_t first;
    EnforceNotMet error;
  };

  const CustomContext& dev_ctx_;
  int64_t queued_ = 0;
  std::atomic<int64_t> settled_ = 0;
  mutable std::mutex losses_mutex_;
  std::map<int64_t, Loss> losses_;  // By the last number that each covers.
};

Work Work::Submit(Place place, const std::function<void(const DeviceContext&)>& queue,
                  std::shared_ptr<void> used) {
  Ledger& ledger = Ledger::Of(place);
  DenseTensor holder;
  holder.Adopt(std::move(used), nullptr, 0, place);
  for (bool first_try = true;; first_try = false) {
    try {
      queue(ledger.dev_ctx());
      ledger.dev_ctx().KeepAlive({holder});
      Event done = ledger.dev_ctx().stream().Record();
      return {&ledger, ledger.Add(), std::move(done)};
    } catch (const EnforceNotMet& error) {
      // A kernel that waits on its stream may have been told of an earlier failure.
      ledger.Drain(error.code() == ErrorCode::kExternal ? std::optional(error) : std::nullopt);
      // A host that runs far ahead of the device fills its memory with what queued work holds.
      if (!first_try || error.code() != ErrorCode::kResourceExhausted) throw;
    } catch (...) {
      ledger.Drain();
      throw;
    }
  }
}

Place Work::place() const { return ledger_->dev_ctx().GetPlace(); }

bool Work::HasEnded() const { return ledger_->IsSettled(number_) || done_.HasHappened(); }

void Work::WaitForEnd() const {
  if (ledger_->IsSettled(number_)) return;
  try {
    done_.Wait();
  } catch (const EnforceNotMet& error) {
    Settle(error);
  }
}

void Work::Wait() const {
  WaitForEnd();  // Without the lock, so that other threads can go on queueing.
  Settle(std::nullopt);
  ThrowIfFailed();
}

// An event tells only that the work has ended. Whether it ended well, only the stream tells.
void Work::Settle(const std::optional<EnforceNotMet>& failure) const {
  if (ledger_->IsSettled(number_)) return;
  const auto lock = DeviceContextPool::Instance().Lock(place());
  if (!ledger_->IsSettled(number_)) ledger_->Drain(failure);
}

void Work::ThrowIfFailed() const { ledger_->ThrowIfFailed(number_); }

}  // namespace skiff::phi::api
