#include "skiff/framework/executor/actor_system.h"

#include <exception>
#include <memory>
#include <queue>
#include <system_error>

#include "skiff/framework/executor/step.h"
#include "skiff/phi/backends/cpu/denormals.h"
#include "skiff/phi/common/signals.h"
#include "skiff/phi/core/selected_rows.h"

namespace skiff::framework {
namespace {

constexpr int kHost = static_cast<int>(Lane::kHost);
constexpr int kSend = static_cast<int>(Lane::kSend);

}  // namespace

// One run of one block.
struct ActorSystem::Round {
  const std::vector<Region>& regions;
  const Fire& fire;
  // Whoever watches a run gets its steps one at a time, in the plan's order, on their own thread.
  bool all_on_caller;
  bool is_nested;
  std::vector<size_t> signals_received;
  const phi::Budget* budget = phi::Budget::Current();
  // For each lane, the earliest in the plan first.
  std::array<std::priority_queue<int, std::vector<int>, std::greater<>>, kLanes> ready = {};
  int under_way = 0;  // Ready, or at work.
  std::exception_ptr error = nullptr;
};

ActorSystem::ActorSystem(Workspace* workspace)
    : workspace_(workspace), readers_left_(workspace->plan().graph.num_values()) {}

ActorSystem::~ActorSystem() {
  ForgetParentsThreads();
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    wake_[lane].notify_one();
    if (threads_[lane].joinable()) threads_[lane].join();
  }
}

// In a child of fork, these are made anew and never destroyed: that would wait for the threads.
void ActorSystem::ForgetParentsThreads() {
  if (!home_.IsAnother()) return;
  home_ = {};
  std::construct_at(&threads_);
  std::construct_at(&mutex_);
  std::construct_at(&wake_);
}

void ActorSystem::StartThreads(const std::vector<Region>& regions) {
  ForgetParentsThreads();
  for (const Region& region : regions) {
    std::thread& thread = threads_[static_cast<int>(region.lane)];
    const bool is_needed =
        workspace_->is_watched() ? region.lane == Lane::kSend : region.lane != Lane::kHost;
    if (!is_needed || thread.joinable()) continue;
    try {
      const phi::ScopedBlockSignals block;
      thread = std::thread(&ActorSystem::Serve, this, region.lane);
    } catch (const std::system_error& error) {
      PADDLE_THROW(errors::ResourceExhausted("cannot start a thread: %s", error.what()));
    }
  }
}

void ActorSystem::Run(const std::vector<Region>& regions, const Fire& fire) {
  StartThreads(regions);
  Lock lock(mutex_);
  Round round{regions, fire, workspace_->is_watched(), round_ != nullptr,
              std::vector<size_t>(regions.size())};
  if (!round.is_nested) has_failed_ = false;
  Round* outer = std::exchange(round_, &round);
  for (int position = 0; position < std::ssize(regions); ++position) {
    if (regions[position].awaits.empty()) MakeReady(position);
  }
  while (round.under_way > 0 || (has_mail_ && !round.is_nested)) {
    if (const std::optional<Lane> lane = LaneForCaller()) {
      FireNext(*lane, lock);
    } else if (round.under_way == 0 && !is_draining_) {
      DrainOutbox(lock);
    } else {
      WakeLanes();
      wake_[kHost].wait(lock);
    }
  }
  round_ = outer;
  if (!round.error) return;
  for (const Region& region : regions) {
    for (const Region::Lent& lent : region.lends) Free(lent.value);
  }
  std::rethrow_exception(round.error);
}

// When all that is under way is one send, receive or collective, the caller has nothing to do until
// it ends. Doing it there saves waking a thread and being woken, which a short message would feel.
std::optional<Lane> ActorSystem::LaneForCaller() const {
  for (int index = 0; index < kLanes; ++index) {
    const auto lane = static_cast<Lane>(index);
    const bool suits = lane == Lane::kHost || (IsCommLane(lane) && round_->under_way == 1);
    if (suits && !round_->ready[index].empty()) return lane;
  }
  return std::nullopt;
}

// Whoever may have made work ready calls this before it lets go of the lock.
void ActorSystem::WakeLanes() {
  for (int lane = 0; lane < kLanes; ++lane) {
    const bool must_drain = lane == kSend && has_mail_ && !is_draining_;
    if (must_drain || !round_->ready[lane].empty()) wake_[lane].notify_one();
  }
}

void ActorSystem::Serve(Lane lane) {
  const int index = static_cast<int>(lane);
  const phi::ScopedFlushDenormals flush;  // A reduction must not depend on which thread does it.
  Lock lock(mutex_);
  while (!stopping_) {
    if (round_ != nullptr && !round_->ready[index].empty()) {
      FireNext(lane, lock);
      WakeLanes();
    } else if (lane == Lane::kSend && has_mail_ && !is_draining_) {
      DrainOutbox(lock);
    } else {
      wake_[index].wait(lock);
    }
  }
}

void ActorSystem::DrainOutbox(Lock& lock) {
  is_draining_ = true;
  stop_draining_ = has_failed_.load();
  std::exception_ptr failure;
  const phi::ScopedBudget budget(round_->budget);
  lock.unlock();
  try {
    outbox_.Drain(0, &stop_draining_);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  is_draining_ = false;
  if (failure) Fail(*round_, failure);
  if (has_failed_) outbox_.Clear();
  has_mail_ = !outbox_.empty();
  if (!has_mail_) wake_[kHost].notify_one();
}

void ActorSystem::Fail(Round& round, std::exception_ptr error) {
  if (!round.error) round.error = std::move(error);
  has_failed_ = stop_draining_ = true;
}

void ActorSystem::Work(const Round& round, int position) {
  const Region& region = round.regions[position];
  const phi::ScopedBudget budget(round.budget);
  std::optional<phi::ActorScope> scope;
  // A loop writes its variables again while what it has sent may still be on its way.
  if (IsCommLane(region.lane)) {
    scope.emplace(has_failed_, outbox_, /*copies=*/round.is_nested, region.steps[0].node->type());
  }
  try {
    RunToEnd(workspace_->dev_ctx(region), [&] { round.fire(position); });
  } catch (phi::EnforceNotMet& error) {
    error.AddContext("in " + DescribeActor(region));
    throw;
  }
}

void ActorSystem::FireNext(Lane lane, Lock& lock) {
  Round& round = *round_;
  auto& ready = round.ready[static_cast<int>(lane)];
  const int position = ready.top();
  ready.pop();
  if (!round.error) {
    const Region& region = round.regions[position];
    std::exception_ptr failure;
    WakeLanes();
    lock.unlock();
    try {
      Work(round, position);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure) Fail(round, failure);
    if (region.lane == Lane::kSend && !outbox_.empty()) has_mail_ = true;
    if (!round.error) Finish(region);
  }
  if (--round.under_way == 0) wake_[kHost].notify_one();
}

void ActorSystem::MakeReady(int position) {
  const int lane = round_->all_on_caller ? kHost : static_cast<int>(round_->regions[position].lane);
  try {
    round_->ready[lane].push(position);
  } catch (const std::bad_alloc&) {
    return Fail(*round_, std::current_exception());
  }
  ++round_->under_way;
  if (lane == kSend) stop_draining_ = true;
}

void ActorSystem::Finish(const Region& region) {
  for (const auto& [value, readers] : region.lends) {
    readers_left_[value->id] = readers;
    if (readers == 0) Free(value);
  }
  for (const Value* value : region.borrows) {
    if (--readers_left_[value->id] == 0) Free(value);
  }
  for (int successor : region.signals) {
    if (++round_->signals_received[successor] == round_->regions[successor].awaits.size()) {
      MakeReady(successor);
    }
  }
}

void ActorSystem::Free(const Value* value) {
  if (value->is_dense()) return workspace_->Dense(value)->Release();
  static_cast<phi::SelectedRows*>(workspace_->Tensor(value))->mutable_value()->Release();
}

}  // namespace skiff::framework
