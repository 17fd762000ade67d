#include "skiff/phi/kernels/funcs/box.h"

#include <array>

namespace skiff::phi::funcs {
namespace {

struct Point {
  double x;
  double y;
};
using Triangle = std::array<Point, 3>;

// Positive if the corners run anticlockwise.
double SignedArea(Point a, Point b, Point c) {
  return ((b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x)) / 2;
}
double SignedArea(const Triangle& corners) {
  return SignedArea(corners[0], corners[1], corners[2]);
}

// The area that two triangles share, with the product of their signs. Sutherland and Hodgman's
// method: each edge of `window` in turn cuts off what lies outside it.
double SignedOverlap(const Triangle& subject, const Triangle& window) {
  if (SignedArea(window) == 0) return 0;
  const double inward = SignedArea(window) > 0 ? 1 : -1;
  // A cut at most doubles the corners, whatever rounding does.
  std::array<Point, 24> corners = {subject[0], subject[1], subject[2]};
  int count = 3;
  for (int edge = 0; edge < 3; ++edge) {
    const auto depth = [&](Point point) {
      return inward * SignedArea(window[edge], window[(edge + 1) % 3], point);
    };
    const auto uncut = corners;
    const int uncut_count = std::exchange(count, 0);
    for (int i = 0; i < uncut_count; ++i) {
      const Point from = uncut[i];
      const Point to = uncut[(i + 1) % uncut_count];
      if (depth(from) >= 0) corners[count++] = from;
      if ((depth(from) >= 0) == (depth(to) >= 0)) continue;
      const double part = depth(from) / (depth(from) - depth(to));
      corners[count++] = {from.x + part * (to.x - from.x), from.y + part * (to.y - from.y)};
    }
  }
  double area = 0;
  for (int i = 2; i < count; ++i) area += SignedArea(corners[0], corners[i - 1], corners[i]);
  return inward * area;
}

}  // namespace

// A polygon, convex or not, is the signed sum of the triangles that fan out from its first corner.
template <typename T>
T PolygonIoU(const T* a, const T* b, int64_t corners) {
  const auto fan = [](const T* xy, int64_t last) {
    const T* edge = xy + 2 * (last - 1);
    return Triangle{{{xy[0], xy[1]}, {edge[0], edge[1]}, {edge[2], edge[3]}}};
  };
  double area_a = 0;
  double area_b = 0;
  double shared = 0;
  for (int64_t i = 2; i < corners; ++i) {
    area_a += SignedArea(fan(a, i));
    area_b += SignedArea(fan(b, i));
    for (int64_t j = 2; j < corners; ++j) shared += SignedOverlap(fan(a, i), fan(b, j));
  }
  if (area_a == 0 || area_b == 0) return 0;
  shared = std::abs(shared);
  return static_cast<T>(shared / (std::abs(area_a) + std::abs(area_b) - shared));
}

template float PolygonIoU(const float*, const float*, int64_t);
template double PolygonIoU(const double*, const double*, int64_t);

std::span<const int64_t> ImageOffsets(const DenseTensor& boxes, const DenseTensor* counts,
                                      ScratchGuard* scratch) {
  const int64_t rows = boxes.dims()[0];
  if (counts == nullptr) {
    PADDLE_ENFORCE(!boxes.lod().empty(),
                   errors::InvalidArgument("without RoisNum, the boxes must have a LoD"));
    CheckLoD(boxes.lod(), rows);
    return boxes.lod().back();
  }
  const std::span offsets(scratch->Alloc<int64_t>(counts->numel() + 1), counts->numel() + 1);
  offsets[0] = 0;
  for (int64_t image = 0; image < counts->numel(); ++image) {
    const auto count = GetElement(*counts, image).to<int64_t>();
    PADDLE_ENFORCE(count >= 0 && count <= rows - offsets[image],
                   errors::OutOfRange("RoisNum gives image %d %d boxes, but %d are left", image,
                                      count, rows - offsets[image]));
    offsets[image + 1] = offsets[image] + count;
  }
  return offsets;
}

void SetImageOffsets(const DeviceContext& dev_ctx, const std::vector<int64_t>& offsets,
                     DenseTensor* boxes, DenseTensor* counts) {
  boxes->set_lod({offsets});
  if (counts == nullptr) return;
  counts->Resize({std::ssize(offsets) - 1});
  auto* count = dev_ctx.Alloc<int32_t>(counts);
  for (size_t i = 1; i < offsets.size(); ++i) {
    *count++ = static_cast<int32_t>(offsets[i] - offsets[i - 1]);
  }
}

}  // namespace skiff::phi::funcs
