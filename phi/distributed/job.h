// This process among those that a launcher has started: joining them, the groups, and leaving.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "skiff/phi/distributed/mpi_module.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// The number of processes that mpirun or srun started with this one, from its environment.
int LaunchedRanks();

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

  // If Skiff started MPI: waits for all ranks to come here, however long they work, and finalises
  // it. Throws if one of them wants something more of this one. Returns each rank's `note`, or
  // nothing if there was nothing to leave. A process that exits with status 0 does this by itself.
  std::vector<uint64_t> Leave(uint64_t note = 0);
  // Ends every process of the job, if this one is in a job. Otherwise it returns.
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
#pragma GCC visibility pop
