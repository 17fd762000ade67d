// Matrix products by their definition, for a module whose library does not suit them all.
#pragma once

#include "plugins/portable/items/walk.h"

SKIFF_ITEMS_BEGIN

typedef struct {
  Walk walk;  // Over the results, to a row of `a` and a column of `b`.
  Index depth;
  Index a_step;
  Index b_step;
  float alpha;
} ProductParams;

SKIFF_ITEM(Product, GLOBAL const T* a, GLOBAL const T* b, GLOBAL T* c) {
  const Offsets at = Locate(&p->walk, i);
  T sum = 0;
  for (Index k = 0; k < p->depth; ++k) sum += a[at.a + k * p->a_step] * b[at.b + k * p->b_step];
  c[i] = sum * p->alpha;
}

SKIFF_ITEMS_END
