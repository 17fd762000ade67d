#pragma once

#include <cstddef>

#include "skiff/phi/backends/cpu/cpu_context.h"

namespace skiff::phi::funcs {

// For each index within `dims`: to[index . to_strides] = from[index . from_strides]. Transposing,
// slicing, flipping, tiling, padding and filling are all this, with other strides. They are in
// elements; the source's may be 0, and either's negative. It is fastest with `dims` in the order of
// the target's memory.
void StridedCopy(const CPUContext& dev_ctx, const DDim& dims, size_t element_size,
                 const std::byte* from, const DDim& from_strides, std::byte* to,
                 const DDim& to_strides);

// Fills `out`, in whatever layout it has, from elements that lie `from_strides` apart along its
// logical axes.
void GatherStrided(const CPUContext& dev_ctx, const std::byte* from, const DDim& from_strides,
                   DenseTensor* out);

}  // namespace skiff::phi::funcs
