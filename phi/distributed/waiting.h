// How a rank waits for others: for a bounded time, and without taking a core from arithmetic.
#pragma once

#include <atomic>
#include <chrono>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "skiff/phi/distributed/transport.h"

namespace skiff::phi {

// MPI's own waits spin, and never end. So Skiff polls, and this sets the pace.
class Patience {
 public:
  // The peer has come and that many bytes are on their way. They move only while both sides poll.
  void Engage(size_t bytes);
  bool is_engaged() const { return bytes_ > 0; }
  bool HasRunOut() const;
  // Between two polls.
  void Pause() const;

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
  double bytes_ = 0;
};

// The transfers of one call, and the memory that they use.
class InFlight {
 public:
  // `call` is for errors. If this is dropped before its transfers end, it breaks the channel.
  InFlight(Channel* channel, std::string_view call) : channel_(*channel), call_(call) {}
  InFlight(const InFlight&) = delete;
  InFlight& operator=(const InFlight&) = delete;
  ~InFlight();

  // Returns a copy that lasts as long as a transfer may use it. A tensor's shares its memory.
  template <typename T>
  T& Hold(T object) {
    const auto held = std::make_shared<T>(std::move(object));
    held_.push_back(held);
    return *held;
  }
  // `peer` may be kEveryRank. The end of the transfer may say that `engages` bytes now move.
  void Add(Transport::Started transfer, int peer, size_t engages = 0);
  // From now on a wait that fails withdraws the transfers, and so leaves the channel usable.
  void AllowCancel() { may_cancel_ = true; }

  Patience& patience() { return patience_; }
  // Whether all have ended. Throws once patience has run out, or if the thread is interrupted.
  bool Poll();
  void Wait();

 private:
  struct Part {
    Transport::Started transfer;
    int peer;
    size_t engages;
  };

  std::string Awaited() const;

  Channel& channel_;
  std::string call_;
  std::vector<std::shared_ptr<void>> held_;
  std::vector<Part> parts_;
  Patience patience_;
  bool may_cancel_ = false;
};

// Messages whose senders have gone on with other work. Safe to use from any thread.
class Outbox {
 public:
  // First waits, if need be, so that a loop of sends does not run ahead without bound. `copied` is
  // the memory that only this message keeps in use.
  void Add(std::unique_ptr<InFlight> message, size_t copied);
  bool empty() const;
  // Moves them all on, until at most `left` remain or `stop` is set. Throws if one of them fails.
  void Drain(size_t left = 0, const std::atomic<bool>* stop = nullptr);
  // Gives up on those that remain.
  void Clear();

 private:
  mutable std::mutex mutex_;
  std::list<std::unique_ptr<InFlight>> messages_;
};

// While this lasts, the calling thread communicates on behalf of an actor.
struct ActorScope {
  static const ActorScope* Current();

  // Once `interrupted` is set, waits throw. Sends return at once and leave their messages in
  // `outbox`; with `copies`, the caller may then change what it sent. Errors name `op`.
  ActorScope(const std::atomic<bool>& interrupted, Outbox& outbox, bool copies,
             std::string_view op);
  ActorScope(const ActorScope&) = delete;
  ActorScope& operator=(const ActorScope&) = delete;
  ~ActorScope();

  const std::atomic<bool>& interrupted;
  Outbox& outbox;
  bool copies;
  std::string_view op;

 private:
  const ActorScope* outer_;
};

}  // namespace skiff::phi
