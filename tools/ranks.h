// The command as one process of a job that mpirun or Slurm has started.
#pragma once

#include "tools/command.h"

namespace skiff::tools {

inline constexpr Flag kCommTimeout = {
    "comm-timeout", "SECONDS", "The longest wait for another rank; 0 for no limit. Default: 300."};

struct Ranks {
  int rank = 0;
  int size = 1;
};

// Applies kCommTimeout and joins the job, whose group is then phi::CommContext::World(). Without a
// launcher this is rank 0 of 1, and MPI is not loaded. It may be called again. `main` leaves the
// job when the subcommand returns, and ends all of it if the subcommand throws.
Ranks JoinRanks(const Arguments& arguments);

}  // namespace skiff::tools
