// Images of up to three spatial axes, in either data format.
#pragma once

#include "plugins/portable/items/prelude.h"

SKIFF_ITEMS_BEGIN

// Sizes, strides or a position, as ImageAxes holds them.
typedef struct {
  Index batch;
  Index channel;
  Index spatial[3];
} ImageIndex;

// WindowAxis. Positions in the padded image can exceed an Index.
typedef struct {
  Index input;
  Index output;
  Index taps;
  Index stride;
  Index dilation;
  Index pad_before;
} SlidingAxis;

// The width varies fastest.
SKIFF_FUNCTION ImageIndex PositionOf(Index element, const ImageIndex* sizes) {
  ImageIndex position;
  SKIFF_UNROLL for (int axis = 2; axis >= 0; --axis) {
    position.spatial[axis] = element % sizes->spatial[axis];
    element /= sizes->spatial[axis];
  }
  position.channel = element % sizes->channel;
  position.batch = element / sizes->channel;
  return position;
}

SKIFF_FUNCTION Index PlaneOffset(const ImageIndex* strides, Index batch, Index channel) {
  return batch * strides->batch + channel * strides->channel;
}

SKIFF_FUNCTION Index PixelOffset(const ImageIndex* strides, Index depth, Index row, Index column) {
  return depth * strides->spatial[0] + row * strides->spatial[1] + column * strides->spatial[2];
}

SKIFF_FUNCTION Index OffsetOf(const ImageIndex* strides, const ImageIndex* at) {
  return PlaneOffset(strides, at->batch, at->channel) +
         PixelOffset(strides, at->spatial[0], at->spatial[1], at->spatial[2]);
}

// For an item that makes each pixel of its output from the same plane of its input.
typedef struct {
  ImageIndex sizes;  // Of the output.
  ImageIndex from;   // The strides.
  ImageIndex to;
} ImageMap;

SKIFF_ITEMS_END
