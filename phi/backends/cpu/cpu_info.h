#pragma once

#include <cstdint>

namespace skiff::phi {

// The cores that this process may use: those of its affinity mask, or its container's CPU quota if
// that is less.
int UsableCores();

// The size of one core's second-level cache, from which kernels derive their blocks.
int64_t L2CacheBytes();

}  // namespace skiff::phi
