#include "skiff/phi/kernels/funcs/copy_axes.h"

#include <algorithm>

#include "skiff/phi/kernels/funcs/strided_copy.h"

namespace skiff::phi::funcs {

void CopyAxes(const CPUContext& dev_ctx, std::span<CopyAxis> axes, size_t element_size,
              const std::byte* from, std::byte* to) {
  std::sort(axes.begin(), axes.end(),
            [](const CopyAxis& a, const CopyAxis& b) { return a.to_stride > b.to_stride; });
  DDim dims;
  DDim from_strides;
  DDim to_strides;
  for (const CopyAxis& axis : axes) {
    dims.push_back(axis.size);
    from_strides.push_back(axis.from_stride);
    to_strides.push_back(axis.to_stride);
  }
  StridedCopy(dev_ctx, dims, element_size, from, from_strides, to, to_strides);
}

}  // namespace skiff::phi::funcs
