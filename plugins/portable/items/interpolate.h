// Positions are rounded to float just where Paddle's are: one last bit can change which pixel is
// nearest. fma(a, b, 0) is a product that no compiler fuses with what follows.
#pragma once

#include "plugins/portable/items/image.h"

SKIFF_ITEMS_BEGIN

typedef struct {
  Index input;
  int taps;  // 1 for the nearest pixel, 2 for a linear blend and 4 for a cubic one; 0 to copy.
  float step;
} SampledAxis;

typedef struct {
  ImageMap map;
  SampledAxis axes[3];
  int align_corners;
  int half_pixel;  // Samples lie at the centres of pixels, and not at their corners.
} InterpolateParams;

// The pixels that one sample blends along one axis.
typedef struct {
  int count;
  Index index[4];
  float weight[4];
} Taps;

// The pixel at or before `position`. A scale that disagrees with the size can put that anywhere.
SKIFF_FUNCTION Index PixelAt(float position, Index size) {
  if (position >= (float)size) return size - 1;
  return position > 0 ? (Index)position : 0;
}

// Keys' cubic convolution with a = -0.75, at a distance of up to 2.
SKIFF_FUNCTION float CubicWeight(float distance) {
  if (distance <= 1) return (1.25F * distance - 2.25F) * distance * distance + 1;
  return -0.75F * (((distance - 5) * distance + 8) * distance - 4);
}

SKIFF_FUNCTION Taps Sample(const InterpolateParams* p, const SampledAxis* axis, Index sample) {
  Taps taps = {axis->taps > 0 ? axis->taps : 1, {sample, 0, 0, 0}, {1, 0, 0, 0}};
  const float half_pixel = p->half_pixel ? 0.5F : 0;
  const float centre = (float)sample + half_pixel;
  if (axis->taps == 1) {
    const float position = axis->step * (float)sample;
    taps.index[0] = PixelAt(p->align_corners ? round(position) : position, axis->input);
  } else if (axis->taps == 2) {
    const float position = fma(axis->step, centre, 0.0F) - half_pixel;
    const float inside = position < 0                    ? 0
                         : position > (float)axis->input ? (float)axis->input
                                                         : position;
    taps.index[0] = PixelAt(position, axis->input);
    taps.index[1] = taps.index[0] + (taps.index[0] + 1 < axis->input ? 1 : 0);
    taps.weight[1] = inside - (float)taps.index[0];
    taps.weight[0] = 1 - taps.weight[1];
  } else if (axis->taps == 4) {
    const float position = fma(axis->step, centre, -half_pixel);
    const float before = floor(position);
    SKIFF_UNROLL for (int k = 0; k < 4; ++k) {
      taps.index[k] = PixelAt(before + (float)(k - 1), axis->input);
      taps.weight[k] = CubicWeight(fabs(position - before - (float)(k - 1)));
    }
  }
  return taps;
}

SKIFF_ITEM(Interpolate, GLOBAL const T* x, GLOBAL T* out) {
  const ImageIndex at = PositionOf(i, &p->map.sizes);
  const Taps depths = Sample(p, &p->axes[0], at.spatial[0]);
  const Taps rows = Sample(p, &p->axes[1], at.spatial[1]);
  const Taps columns = Sample(p, &p->axes[2], at.spatial[2]);
  x += PlaneOffset(&p->map.from, at.batch, at.channel);
  T sum = 0;
  for (int d = 0; d < depths.count; ++d) {
    for (int r = 0; r < rows.count; ++r) {
      for (int c = 0; c < columns.count; ++c) {
        sum += x[PixelOffset(&p->map.from, depths.index[d], rows.index[r], columns.index[c])] *
               depths.weight[d] * rows.weight[r] * columns.weight[c];
      }
    }
  }
  out[OffsetOf(&p->map.to, &at)] = sum;
}

SKIFF_ITEMS_END
