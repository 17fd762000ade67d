// The functions of two elements that integers have too.
#pragma once

#include "plugins/portable/items/walk.h"

SKIFF_ITEMS_BEGIN

enum {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMaximum,
  kMinimum,
  kMaximumOrNan,
  kMinimumOrNan,
  kLeak,
};

typedef struct {
  int function;
  Walk walk;  // Over the output, through x and y.
} ArithmeticParams;

SKIFF_GENERIC T Combine(int function, T x, T y) {
  switch (function) {
    case kAdd:
      return x + y;
    case kSubtract:
      return x - y;
    case kMultiply:
      return x * y;
    case kDivide:
      return x / y;
    case kMaximum:
      return x > y ? x : y;
    case kMinimum:
      return x < y ? x : y;
    case kMaximumOrNan:
      return x > y || IsNan(x) ? x : y;
    case kMinimumOrNan:
      return x < y || IsNan(x) ? x : y;
    default:
      return x > 0 ? x : x * y;  // kLeak
  }
}

SKIFF_ITEM(Arithmetic, GLOBAL const T* x, GLOBAL const T* y, GLOBAL T* out) {
  const Offsets at = Locate(&p->walk, i);
  out[i] = Combine(p->function, x[at.a], y[at.b]);
}

SKIFF_ITEMS_END
