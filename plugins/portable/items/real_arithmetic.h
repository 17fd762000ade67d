// The functions of two elements that need the maths library.
#pragma once

#include "plugins/portable/items/arithmetic.h"

SKIFF_ITEMS_BEGIN

enum { kRaise, kModulo, kFloorDivide };

typedef ArithmeticParams RealArithmeticParams;

SKIFF_GENERIC T CombineReals(int function, T x, T y) {
  if (function == kRaise) return pow(x, y);
  const T remainder = fmod(x, y);  // It has the sign of x, and Python's has that of y.
  const bool signs_differ = remainder != 0 && (remainder > 0) != (y > 0);
  if (function == kModulo) return signs_differ ? remainder + y : remainder;
  if (y == 0) return x / y;
  const T quotient = round((x - remainder) / y);
  return signs_differ ? quotient - 1 : quotient;
}

SKIFF_ITEM(RealArithmetic, GLOBAL const T* x, GLOBAL const T* y, GLOBAL T* out) {
  const Offsets at = Locate(&p->walk, i);
  out[i] = CombineReals(p->function, x[at.a], y[at.b]);
}

SKIFF_ITEMS_END
