// Moves elements without reading them: T is the unsigned integer of their size.
#pragma once

#include "plugins/portable/items/walk.h"

SKIFF_ITEMS_BEGIN

typedef struct {
  Walk walk;    // Through the source and the target.
  Long filler;  // The bits that stand in for a null source.
} MoveParams;

SKIFF_ITEM(Move, GLOBAL const T* from, GLOBAL T* to) {
  const Offsets at = Locate(&p->walk, i);
  to[at.b] = from ? from[at.a] : (T)p->filler;
}

SKIFF_ITEMS_END
