#pragma once

#include <array>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "skiff/framework/executor/workspace.h"

namespace skiff::framework {

// Runs the regions of a plan that spans places. Each is an actor: it fires when all that it awaits
// have signalled, gets its memory, does its work, waits for its stream, frees what it was the last
// to read, and signals. The host's lane is the calling thread, and each other lane has a thread.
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

  void StartThreads(const std::vector<Region>& regions);
  void Serve(Lane lane);
  void FireNext(Lane lane, Lock& lock);
  void MakeReady(int position);
  void Finish(const Region& region);
  void Free(const Value* value);

  Workspace* workspace_;
  std::array<std::thread, kLanes> threads_;

  std::mutex mutex_;  // Guards all below, and the round.
  std::array<std::condition_variable, kLanes> wake_;
  Round* round_ = nullptr;         // That of the innermost block.
  std::vector<int> readers_left_;  // By value id.
  bool stopping_ = false;
};

}  // namespace skiff::framework
