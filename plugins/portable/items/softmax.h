#pragma once

#include "plugins/portable/items/fold.h"

SKIFF_ITEMS_BEGIN

typedef struct {
  Index size;
  Index inner;
  int logarithm;
} SoftmaxParams;

// `largest` and `sums` have an element for each line along the axis.
SKIFF_ITEM(Softmax, GLOBAL const T* x, GLOBAL const T* largest, GLOBAL const T* sums,
           GLOBAL T* out) {
  const Index line = i / (p->size * p->inner) * p->inner + i % p->inner;
  const T logit = ShiftedLogit(x[i] - largest[line]);
  out[i] = p->logarithm ? logit - log(sums[line]) : exp(logit) / sums[line];
}

SKIFF_ITEMS_END
