#pragma once

#include <cstdint>

namespace skiff::phi {

// The cores that this process may use: those of its affinity mask, or its container's CPU quota if
// that is less.
int UsableCores();

// Says that this many ranks, this one included, run on those cores.
void ShareCores(int ranks);
// This process's share of UsableCores, and at least 1.
int DefaultThreads();

// The size of one core's second-level cache, from which kernels derive their blocks.
int64_t L2CacheBytes();

}  // namespace skiff::phi
