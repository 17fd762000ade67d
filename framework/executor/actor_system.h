#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "skiff/framework/executor/workspace.h"
#include "skiff/phi/common/fork.h"
#include "skiff/phi/distributed/waiting.h"

namespace skiff::framework {

// Runs the regions of a plan that spans places or ranks. Each is an actor: it fires when all that
// it awaits have signalled, gets its memory, does its work, waits for its stream, frees what it was
// the last to read, and signals. The host's lane is the calling thread, and each other lane has a
// thread.
//
// A send only posts its message. Its lane's thread moves messages on whenever no send is ready, and
// the run ends when all have gone. So no order of sends and receives on two ranks can block both.
class ActorSystem {
 public:
  // Does the work of the region at that position.
  using Fire = std::function<void(int position)>;

  explicit ActorSystem(Workspace* workspace);
  ActorSystem(const ActorSystem&) = delete;
  ActorSystem& operator=(const ActorSystem&) = delete;
  ~ActorSystem();

  // Runs one block. After a failure no more actors start; those at work are waited for, all that
  // they lent is freed, and the first error is thrown. Control flow calls this again for its block.
  void Run(const std::vector<Region>& regions, const Fire& fire);

 private:
  struct Round;
  using Lock = std::unique_lock<std::mutex>;

  void ForgetParentsThreads();
  void StartThreads(const std::vector<Region>& regions);
  std::optional<Lane> LaneForCaller() const;
  void WakeLanes();
  void Serve(Lane lane);
  void FireNext(Lane lane, Lock& lock);
  void Work(const Round& round, int position);
  void DrainOutbox(Lock& lock);
  void Fail(Round& round, std::exception_ptr error);
  void MakeReady(int position);
  void Finish(const Region& region);
  void Free(const Value* value);

  Workspace* workspace_;
  std::array<std::thread, kLanes> threads_;
  phi::HomeProcess home_;

  phi::Outbox outbox_;
  std::atomic<bool> stop_draining_ = false;
  std::atomic<bool> has_failed_ = false;  // Ends all waits for other ranks.

  std::mutex mutex_;  // Guards all below, and the round.
  std::array<std::condition_variable, kLanes> wake_;
  Round* round_ = nullptr;         // That of the innermost block.
  std::vector<int> readers_left_;  // By value id.
  bool has_mail_ = false;          // The outbox may hold messages.
  bool is_draining_ = false;
  bool stopping_ = false;
};

}  // namespace skiff::framework
