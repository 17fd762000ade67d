// The geometry of boxes, and the two ways in which a batch's boxes are divided among its images.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "skiff/phi/core/device_context.h"

namespace skiff::phi::funcs {

// `pixel` is 1 where coordinates number the pixels, so that a box includes its far edges, and 0
// where they are continuous.
template <typename T>
struct Box {
  T xmin;
  T ymin;
  T xmax;
  T ymax;

  static Box Load(const T* from) { return {from[0], from[1], from[2], from[3]}; }
  static Box Around(T x, T y, T width, T height, T pixel) {
    return {x - width / 2, y - height / 2, x + width / 2 - pixel, y + height / 2 - pixel};
  }
  void Store(T* to) const {
    to[0] = xmin;
    to[1] = ymin;
    to[2] = xmax;
    to[3] = ymax;
  }

  T Width(T pixel) const { return xmax - xmin + pixel; }
  T Height(T pixel) const { return ymax - ymin + pixel; }
  T CenterX(T pixel) const { return xmin + Width(pixel) / 2; }
  T CenterY(T pixel) const { return ymin + Height(pixel) / 2; }
  T Area(T pixel) const { return xmax < xmin || ymax < ymin ? 0 : Width(pixel) * Height(pixel); }

  // Shifted by (dx, dy) times its size, and stretched by exp(dw) and exp(dh).
  Box Adjusted(T dx, T dy, T dw, T dh, T pixel) const {
    return Around(dx * Width(pixel) + CenterX(pixel), dy * Height(pixel) + CenterY(pixel),
                  std::exp(dw) * Width(pixel), std::exp(dh) * Height(pixel), pixel);
  }
};

// Intersection over union. As in Paddle, it is NaN for two boxes that touch and have no area.
template <typename T>
T IoU(const Box<T>& a, const Box<T>& b, T pixel) {
  if (b.xmin > a.xmax || b.xmax < a.xmin || b.ymin > a.ymax || b.ymax < a.ymin) return 0;
  const Box<T> both = {std::max(a.xmin, b.xmin), std::max(a.ymin, b.ymin), std::min(a.xmax, b.xmax),
                       std::min(a.ymax, b.ymax)};
  const T shared = both.Width(pixel) * both.Height(pixel);
  return shared / (a.Area(pixel) + b.Area(pixel) - shared);
}

// The same for polygons whose edges do not cross, each given as x and y of `corners` corners.
template <typename T>
T PolygonIoU(const T* a, const T* b, int64_t corners);

// The row at which each image's boxes start, and then the end of the last: from `counts`, or else
// from the LoD of `boxes`. Throws if there is neither, or if a row is not one of `boxes`.
std::span<const int64_t> ImageOffsets(const DenseTensor& boxes, const DenseTensor* counts,
                                      ScratchGuard* scratch);

// The other direction: sets the LoD of `boxes`, and fills `counts` unless it is null.
void SetImageOffsets(const DeviceContext& dev_ctx, const std::vector<int64_t>& offsets,
                     DenseTensor* boxes, DenseTensor* counts);

}  // namespace skiff::phi::funcs
