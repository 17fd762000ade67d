// The command as one process of a job that mpirun or Slurm has started.
#pragma once

#include "tools/command.h"

namespace skiff::tools {

inline constexpr Flag kCommTimeout = {
    "comm-timeout", "SECONDS", "The longest wait for another rank; 0 for no limit. Default: 300."};

inline constexpr Flag kRing = {"ring", "ID=0,2", "Make those ranks the group of that ring_id.",
                               true};

struct Ranks {
  int rank = 0;
  int size = 1;
};

// Applies the flags above and joins the job, whose group is then phi::CommContext::World(). Without
// a launcher this is rank 0 of 1, and MPI is not loaded. It may be called again, and `main` has
// called it for any command that has kCommTimeout. `main` leaves the job when the subcommand
// returns, and ends all of it if the subcommand throws.
Ranks JoinRanks(const Arguments& arguments);

// Leaves the job, once all ranks are done, and returns where this rank may write what is meant for
// `folder`. Of the ranks that name one folder, the lowest gets it, and each other gets its
// subfolder rankN. A rank with nothing to write names none.
std::string LeaveAndClaimFolder(const std::string& folder);

// "rank 2: ", to start a line with. Empty for a process alone.
std::string RankLabel();

}  // namespace skiff::tools
