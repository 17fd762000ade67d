#pragma once

#include "plugins/portable/items/fold.h"

SKIFF_ITEMS_BEGIN

// Elements are [outer, size, inner], and a line is one of the outer * inner along `size`.
SKIFF_FUNCTION Index LineOf(Index element, Index size, Index inner) {
  return element / (size * inner) * inner + element % inner;
}

typedef struct {
  Index size;
  Index inner;
  int logarithm;
} SoftmaxParams;

// `largest` and `sums` have an element for each line along the axis.
SKIFF_ITEM(Softmax, GLOBAL const T* x, GLOBAL const T* largest, GLOBAL const T* sums,
           GLOBAL T* out) {
  const Index line = LineOf(i, p->size, p->inner);
  const T logit = ShiftedLogit(x[i] - largest[line]);
  out[i] = p->logarithm ? logit - log(sums[line]) : exp(logit) / sums[line];
}

typedef SoftmaxParams SoftmaxGradParams;

// `sums` are those of out * out_grad, or for the logarithm of out_grad.
SKIFF_ITEM(SoftmaxGrad, GLOBAL const T* out, GLOBAL const T* out_grad, GLOBAL const T* sums,
           GLOBAL T* x_grad) {
  const T sum = sums[LineOf(i, p->size, p->inner)];
  x_grad[i] = p->logarithm ? out_grad[i] - exp(out[i]) * sum : out[i] * (out_grad[i] - sum);
}

SKIFF_ITEMS_END
