// This process among those that a launcher has started: joining them, the groups, and leaving.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "skiff/phi/distributed/mpi_module.h"

namespace skiff::phi {

class Job {
 public:
  static Job& Instance();

  // Does nothing if there is no launcher, or if this process already has a group.
  void JoinIfLaunched();
  CommContext& Ring(int ring_id);
  // The same, but a build without MPI is refused even where one process alone would not need it.
  CommContext& RingForOperators(int ring_id);
  CommContext& Adopt(std::unique_ptr<Transport> transport, int ring_id);
  CommContext& AdoptMpi(int communicator, int ring_id);
  CommContext& Subgroup(Channel& parent, const std::vector<int>& ranks, int ring_id);

  // As launch.h describes them.
  std::vector<uint64_t> Leave(uint64_t note);
  void Abort(int status);

 private:
  // Loads the module, which does not yet start MPI. Throws PreconditionNotMet if there is none.
  MpiModule& Mpi();
  CommContext& JoinWorld();
  CommContext& Add(std::unique_ptr<Transport> transport, int ring_id, std::string name);
  void CheckRingIsFree(int ring_id) const;
  void StartMpi();
  void SayGoodbye(uint64_t note);

  std::recursive_mutex mutex_;
  MpiModule* mpi_ = nullptr;
  bool has_adopted_ = false;
  enum class State { kAlone, kOwnsMpi, kGuest, kLeft } state_ = State::kAlone;
  std::vector<std::unique_ptr<CommContext>> groups_;
  std::map<int, CommContext*> rings_;
  std::map<std::tuple<const Channel*, std::vector<int>, int>, CommContext*> subgroups_;
};

}  // namespace skiff::phi
