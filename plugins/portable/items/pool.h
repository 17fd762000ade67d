#pragma once

#include "plugins/portable/items/image.h"

SKIFF_ITEMS_BEGIN

typedef struct {
  ImageMap map;
  SlidingAxis axes[3];
  int maximum;
  int adaptive;
  int exclusive;
} PoolParams;

typedef struct {
  Index begin;
  Index end;
  Long size;  // What an average divides by.
} Span;

SKIFF_FUNCTION Long Least(Long a, Long b) { return a < b ? a : b; }

// A window outside the image has a size of 0 or less, and so averages to NaN or -0, as in Paddle.
// Paddle also counts as much padding after the image as there is before it.
SKIFF_FUNCTION Span SpanOf(const PoolParams* p, const SlidingAxis* axis, Long window) {
  Long start = window * axis->stride - axis->pad_before;
  Long stop = Least(start + axis->taps, (Long)axis->input + axis->pad_before);
  if (p->adaptive) {
    start = window * axis->input / axis->output;
    stop = ((window + 1) * axis->input + axis->output - 1) / axis->output;
  }
  const Long begin = start > 0 ? start : 0;
  const Long end = Least(stop, axis->input);
  const Span span = {(Index)Least(begin, axis->input), (Index)end,
                     p->exclusive ? end - begin : stop - start};
  return span;
}

SKIFF_ITEM(Pool, GLOBAL const T* x, GLOBAL T* out) {
  const ImageIndex at = PositionOf(i, &p->map.sizes);
  const Span depths = SpanOf(p, &p->axes[0], at.spatial[0]);
  const Span rows = SpanOf(p, &p->axes[1], at.spatial[1]);
  const Span columns = SpanOf(p, &p->axes[2], at.spatial[2]);
  x += PlaneOffset(&p->map.from, at.batch, at.channel);
  T best = -0x1.fffffep127F;  // Paddle starts from the lowest float, also for doubles.
  T sum = 0;
  for (Index depth = depths.begin; depth < depths.end; ++depth) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      T row_sum = 0;  // Two levels keep the rounding error of a large window small.
      for (Index column = columns.begin; column < columns.end; ++column) {
        const T value = x[PixelOffset(&p->map.from, depth, row, column)];
        best = value < best ? best : value;
        row_sum += value;
      }
      sum += row_sum;
    }
  }
  out[OffsetOf(&p->map.to, &at)] =
      p->maximum ? best : sum / ((T)depths.size * (T)rows.size * (T)columns.size);
}

SKIFF_ITEMS_END
