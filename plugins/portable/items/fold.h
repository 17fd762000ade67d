// One level of a reduction's tree.
#pragma once

#include "plugins/portable/items/arithmetic.h"

SKIFF_ITEMS_BEGIN

// What an element contributes. All but the first are of its distance from its result's centre.
enum { kElement, kDeviation, kSquaredDeviation, kExponential };

typedef struct {
  int function;  // kAdd, kMultiply, kMaximumOrNan or kMinimumOrNan.
  int term;
  float initial;
  Index divisor;
  Index size;    // How many elements go into one result.
  Index parts;   // How many items share them. Neighbouring items read neighbouring elements.
  Walk results;  // To each result's first element.
  Walk folded;   // From there to its others.
} FoldParams;

// As Paddle does, softmax raises what lies far below the largest logit.
SKIFF_GENERIC T ShiftedLogit(T deviation) { return deviation < -64 ? -64 : deviation; }

// `out` is [results, parts]. If `centres` is null, they are 0.
SKIFF_ITEM(Fold, GLOBAL const T* x, GLOBAL const T* centres, GLOBAL T* out) {
  const Index result = i / p->parts;
  const T centre = centres ? centres[result] : 0;
  x += Locate(&p->results, result).a;
  T total = p->initial;
  T lost = 0;  // To rounding, if this is a sum.
  for (Long k = i % p->parts; k < p->size; k += p->parts) {
    T term = x[Locate(&p->folded, (Index)k).a] - centre;
    if (p->term == kSquaredDeviation) term *= term;
    if (p->term == kExponential) term = exp(ShiftedLogit(term));
    const T next = Combine(p->function, total, term);
    lost += fabs(total) < fabs(term) ? term - next + total : total - next + term;
    total = next;
  }
  if (p->function == kAdd && !IsNan(total + lost)) total += lost;  // An infinite sum loses NaN.
  out[i] = total / p->divisor;
}

SKIFF_ITEMS_END
