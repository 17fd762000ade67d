// Visits the elements of a shape in row-major order, and finds each in up to three operands whose
// strides broadcast, transpose or slice them.
#pragma once

#include "plugins/portable/items/prelude.h"

SKIFF_ITEMS_BEGIN

enum { kMaxWalkRank = 9, kWalkOperands = 3 };

// Axes run from the innermost outwards. There is at least one.
typedef struct {
  int rank;
  Index dims[kMaxWalkRank];
  Index strides[kMaxWalkRank][kWalkOperands];
} Walk;

typedef struct {
  Index a;
  Index b;
  Index c;
} Offsets;

SKIFF_FUNCTION Offsets Locate(const Walk* walk, Index element) {
  Offsets offsets = {0, 0, 0};
  for (int axis = 0; axis < walk->rank; ++axis) {
    const Index outer = axis + 1 < walk->rank ? element / walk->dims[axis] : 0;
    const Index position = element - outer * walk->dims[axis];
    offsets.a += position * walk->strides[axis][0];
    offsets.b += position * walk->strides[axis][1];
    offsets.c += position * walk->strides[axis][2];
    element = outer;
  }
  return offsets;
}

SKIFF_ITEMS_END
