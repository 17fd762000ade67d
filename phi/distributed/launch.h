// This process as one of a job that mpirun or srun has started.
#pragma once

#include <cstdint>
#include <vector>

#pragma GCC visibility push(default)
namespace skiff::phi {

// The number of processes that were started with this one, from its environment. It joins nothing.
int LaunchedRanks();

// If Skiff started MPI: waits for all ranks to come here, however long they work, and finalises it.
// Throws if one of them wants something more of this one. Returns each rank's `note`, or nothing if
// there was nothing to leave. A process that exits with status 0 does this by itself.
std::vector<uint64_t> LeaveJob(uint64_t note = 0);

// Ends every process of the job, if Skiff started MPI. Otherwise it returns.
void AbortJob(int status);

}  // namespace skiff::phi
#pragma GCC visibility pop
