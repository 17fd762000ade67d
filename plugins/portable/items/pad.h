// Continues a tensor beyond its edges. T is the unsigned integer of the elements' size.
#pragma once

#include "plugins/portable/items/walk.h"

SKIFF_ITEMS_BEGIN

// Numbered as PadMode is.
enum { kConstant, kReflect, kReplicate, kCircular };

typedef struct {
  int mode;
  int rank;
  Index input[kMaxWalkRank];
  Index output[kMaxWalkRank];
  Index before[kMaxWalkRank];  // Negative to crop.
  Long filler;
} PadParams;

// Where a position outside [0, size) is read from.
SKIFF_FUNCTION Long FoldInside(int mode, Long position, Long size) {
  if (mode == kCircular) return (position % size + size) % size;
  const Long edge = position < 0 ? 0 : size - 1;
  return mode == kReplicate ? edge : 2 * edge - position;
}

SKIFF_ITEM(Pad, GLOBAL const T* x, GLOBAL T* out) {
  Index source = 0;
  Index stride = 1;
  Index rest = i;
  for (int axis = p->rank - 1; axis >= 0; --axis) {
    Long position = (Long)(rest % p->output[axis]) - p->before[axis];
    rest /= p->output[axis];
    if (position < 0 || position >= p->input[axis]) {
      if (p->mode == kConstant) {
        out[i] = (T)p->filler;
        return;
      }
      position = FoldInside(p->mode, position, p->input[axis]);
    }
    source += (Index)position * stride;
    stride *= p->input[axis];
  }
  out[i] = x[source];
}

SKIFF_ITEMS_END
