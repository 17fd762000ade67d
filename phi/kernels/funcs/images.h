// Two ways for a kernel that treats all channels alike to see images in any layout.
#pragma once

#include <algorithm>
#include <optional>

#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/core/strides.h"
#include "skiff/phi/infermeta/window.h"

namespace skiff::phi::funcs {

// Memory as a row-major [images, height, width, channels]. Planar memory is this too: each plane is
// an image of one channel.
struct ImageStack {
  int64_t images;
  int64_t height;
  int64_t width;
  int64_t channels;

  int64_t row_size() const { return width * channels; }
};

// Nothing unless `x` has rank 4, with its width right after its height in memory.
inline std::optional<ImageStack> AsImageStack(const MetaTensor& x, DataFormat format) {
  if (x.rank() != 4) return std::nullopt;
  const int height_axis = format == DataFormat::kChannelsFirst ? 2 : 1;
  const int position = MemoryAxis(x, height_axis);
  if (MemoryAxis(x, height_axis + 1) != position + 1) return std::nullopt;
  const DDim dims = MemoryDims(x);
  return ImageStack{dims.Product(0, position), dims[position], dims[position + 1],
                    dims.Product(position + 2, dims.size())};
}

// Depth, height and width.
using Pixel = std::array<int64_t, 3>;

// Calls `visit(plane, pixel, offset)`, on the context's threads, for each element of `out`, which
// must have one. `plane` is the offset in `x` of the same image's same channel.
template <typename Visit>
void ForEachPixel(const CPUContext& dev_ctx, const MetaTensor& x, const MetaTensor& out,
                  DataFormat format, const Visit& visit) {
  const ImageAxes sizes = ToImageAxes(out.dims(), format);
  const ImageAxes from = ToImageAxes(Strides(x), format);
  const ImageAxes to = ToImageAxes(Strides(out), format);
  const int64_t planes = sizes.batch * sizes.channels;
  const int64_t cost = std::max(x.numel(), out.numel()) / planes;
  dev_ctx.ParallelFor(planes, cost, [&](int64_t begin, int64_t end) {
    for (int64_t plane = begin; plane < end; ++plane) {
      const int64_t n = plane / sizes.channels;
      const int64_t c = plane % sizes.channels;
      for (int64_t d = 0; d < sizes.spatial[0]; ++d) {
        for (int64_t h = 0; h < sizes.spatial[1]; ++h) {
          const int64_t row =
              n * to.batch + c * to.channels + d * to.spatial[0] + h * to.spatial[1];
          for (int64_t w = 0; w < sizes.spatial[2]; ++w) {
            visit(n * from.batch + c * from.channels, Pixel{d, h, w}, row + w * to.spatial[2]);
          }
        }
      }
    }
  });
}

}  // namespace skiff::phi::funcs
