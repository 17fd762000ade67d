#pragma once

#include "skiff/phi/core/device_context.h"

#pragma GCC visibility push(default)
namespace skiff::phi::funcs {

// The key of RandomBits for one call of dropout. Every backend takes it from here, so that all drop
// the same elements. `seed_tensor` is on the host, or null.
inline uint64_t DropoutKey(const DeviceContext& dev_ctx, const DenseTensor* seed_tensor,
                           bool fix_seed, int seed) {
  if (seed_tensor != nullptr) return RandomBits(GetElement(*seed_tensor, 0).to<int64_t>(), 0);
  return fix_seed ? RandomBits(seed, 0) : dev_ctx.generator().NextKey();
}

}  // namespace skiff::phi::funcs
#pragma GCC visibility pop
