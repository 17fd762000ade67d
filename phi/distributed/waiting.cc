#include "skiff/phi/distributed/waiting.h"

#include <algorithm>
#include <set>
#include <thread>

#include "skiff/phi/core/budget.h"
#include "skiff/phi/distributed/channel.h"

namespace skiff::phi {
namespace {

using Seconds = std::chrono::duration<double>;
using namespace std::chrono_literals;

// Bytes a second. A transfer is worth spinning for while it may be as fast as the first, and is
// given up only when it is slower than the second.
constexpr double kFastLink = 500e6;
constexpr double kSlowLink = 10e6;

std::atomic<double> timeout_seconds = 300;
thread_local const ActorScope* current_scope = nullptr;

// For the memory of an abandoned transfer, which the transport or a peer may still use at any time.
void KeepForEver(const std::vector<std::shared_ptr<void>>& memory) {
  static std::mutex mutex;
  static auto* kept = new std::vector<std::shared_ptr<void>>;
  const std::lock_guard lock(mutex);
  kept->insert(kept->end(), memory.begin(), memory.end());
}

}  // namespace

void CommContext::SetTimeout(Seconds timeout) {
  PADDLE_ENFORCE_GE(timeout.count(), 0,
                    errors::InvalidArgument("a timeout cannot be %f seconds", timeout.count()));
  timeout_seconds = timeout.count();
}

Seconds CommContext::timeout() { return Seconds(timeout_seconds.load()); }

void Patience::Engage(size_t bytes) {
  start_ = Clock::now();
  bytes_ = static_cast<double>(bytes);
}

bool Patience::HasRunOut() const {
  const Seconds limit = CommContext::timeout();
  return limit > 0s && Clock::now() - start_ > limit + Seconds(bytes_ / kSlowLink);
}

void Patience::Pause() const {
  constexpr Seconds kShortestNap = 50us;  // The system's timers are no finer.
  constexpr Seconds kLongestNap = 1ms;
  constexpr int kWaitPerNap = 16;  // So that a nap lengthens a wait by at most that part of it.
  const Seconds waited = Clock::now() - start_;
  if (waited < kShortestNap + Seconds(bytes_ / kFastLink)) return std::this_thread::yield();
  std::this_thread::sleep_for(
      std::min(waited / kWaitPerNap, bytes_ > 0 ? kShortestNap : kLongestNap));
}

InFlight::~InFlight() {
  if (parts_.empty()) return;
  channel_.Break(call_ + " was cut short");
  KeepForEver(held_);
}

void InFlight::Add(Transport::Started transfer, int peer, size_t engages) {
  parts_.push_back({std::move(transfer), peer, engages});
}

bool InFlight::Poll() {
  std::erase_if(parts_, [&](const Part& part) {
    const bool ended = part.transfer->Poll();
    if (ended && part.engages > 0) patience_.Engage(part.engages);
    return ended;
  });
  if (parts_.empty()) return true;
  const bool interrupted = current_scope != nullptr && current_scope->interrupted;
  const bool is_over = Budget::Current() != nullptr && Budget::Current()->IsInterrupted();
  if (!interrupted && !is_over && !patience_.HasRunOut()) return false;

  const std::string awaited = Awaited();
  if (may_cancel_) {
    if (!parts_.front().transfer->Cancel()) return false;
    parts_.clear();
  }
  CheckInterruption();
  PADDLE_ENFORCE(!interrupted, errors::Unavailable("%s on %s was interrupted by another failure",
                                                   call_, channel_.Self()));
  PADDLE_THROW(
      errors::Unavailable("%s on %s timed out waiting for %s: the timeout (--comm-timeout) is %f s",
                          call_, channel_.Self(), awaited, CommContext::timeout().count()));
}

void InFlight::Wait() {
  while (!Poll()) patience_.Pause();
}

std::string InFlight::Awaited() const {
  std::set<int> peers;
  for (const Part& part : parts_) {
    for (int peer = 0; peer < channel_.size(); ++peer) {
      if (part.peer == peer || (part.peer == Transport::kEveryRank && peer != channel_.rank())) {
        peers.insert(peer);
      }
    }
  }
  std::string text;
  for (int peer : peers) text += Format("%srank %d", text.empty() ? "" : ", ", peer);
  return text;
}

void Outbox::Add(std::unique_ptr<InFlight> message, size_t copied) {
  constexpr size_t kMostMessages = 1024;
  constexpr size_t kMostBytes = size_t{1} << 30;
  Drain(std::min(kMostMessages, kMostBytes / (copied + 1)));
  if (message->Poll()) return;
  const std::lock_guard lock(mutex_);
  messages_.push_back(std::move(message));
}

bool Outbox::empty() const {
  const std::lock_guard lock(mutex_);
  return messages_.empty();
}

void Outbox::Drain(size_t left, const std::atomic<bool>* stop) {
  while (stop == nullptr || !*stop) {
    std::unique_lock lock(mutex_);
    messages_.remove_if([](const auto& message) { return message->Poll(); });
    if (messages_.size() <= left) return;
    // The pace is that of a message that is moving, if one is.
    const auto moving = std::ranges::find_if(
        messages_, [](const auto& message) { return message->patience().is_engaged(); });
    const Patience pace = (moving != messages_.end() ? *moving : messages_.back())->patience();
    lock.unlock();
    pace.Pause();
  }
}

void Outbox::Clear() {
  const std::lock_guard lock(mutex_);
  messages_.clear();
}

const ActorScope* ActorScope::Current() { return current_scope; }

ActorScope::ActorScope(const std::atomic<bool>& interrupted, Outbox& outbox, bool copies,
                       std::string_view op)
    : interrupted(interrupted),
      outbox(outbox),
      copies(copies),
      op(op),
      outer_(std::exchange(current_scope, this)) {}

ActorScope::~ActorScope() { current_scope = outer_; }

}  // namespace skiff::phi
