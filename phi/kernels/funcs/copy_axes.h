#pragma once

#include <span>

#include "skiff/phi/backends/cpu/cpu_context.h"

namespace skiff::phi::funcs {

struct CopyAxis {
  int64_t size;
  int64_t from_stride;
  int64_t to_stride;
};

// StridedCopy, with the axes sorted into the order of the target's memory, whatever its layout is.
void CopyAxes(const CPUContext& dev_ctx, std::span<CopyAxis> axes, size_t element_size,
              const std::byte* from, std::byte* to);

}  // namespace skiff::phi::funcs
