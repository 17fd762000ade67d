// Functions of one element. The rare ones are an item of their own, since they are slow to compile.
#pragma once

#include "plugins/portable/items/activate.h"

SKIFF_ITEMS_BEGIN

enum {
  kScale = kGeluTanh + 1,  // The last that Pointwise has.
  kAbs,
  kSign,
  kCeil,
  kFloor,
  kRound,
  kRoundToEven,
  kSquare,
  kSqrt,
  kRsqrt,
  kReciprocal,
  kPower,
  kExp,
  kLog,
  kErf,
  kSin,
  kCos,
  kElu,
  kSelu,
  kSoftplus,
  kMish,
};

typedef struct {
  int function;
  Long arguments[3];  // Each holds the bits of a T.
} PointwiseParams;
typedef PointwiseParams MathParams;

SKIFF_GENERIC void ReadArguments(const PointwiseParams* p, T* values) {
  SKIFF_UNROLL for (int k = 0; k < 3; ++k) {
    union {
      Long bits;
      T value;
    } argument = {p->arguments[k]};
    values[k] = argument.value;
  }
}

SKIFF_ITEM(Pointwise, GLOBAL const T* x, GLOBAL T* out) {
  T a[3];
  ReadArguments(p, a);
  // Adding 0 keeps a compiler from fusing the product with the last term. Models compute sizes
  // this way and then truncate them, so the last bit has to be Paddle's.
  out[i] = p->function == kScale ? fma(x[i] + a[0], a[1], (T)0) + a[2]
                                 : Activate(p->function, a[0], a[1], x[i]);
}

SKIFF_GENERIC T Softplus(T x, T beta, T threshold) {
  return beta * x > threshold ? x : log1p(exp(beta * x)) / beta;
}

SKIFF_GENERIC T Evaluate(int function, T x, T a, T b) {
  switch (function) {
    case kAbs:
      return fabs(x);
    case kSign:
      return x > 0 ? 1 : x < 0 ? -1 : x;
    case kCeil:
      return ceil(x);
    case kFloor:
      return floor(x);
    case kRound:  // To a multiple of b / a.
      return round(x * a / b) / a * b;
    case kRoundToEven:
      return rint(x * a / b) / a * b;
    case kSquare:
      return x * x;
    case kSqrt:
      return sqrt(x);
    case kRsqrt:
      return 1 / sqrt(x);
    case kReciprocal:
      return 1 / x;
    case kPower:
      return pow(x, a);
    case kExp:
      return exp(x);
    case kLog:
      return log(x);
    case kErf:
      return erf(x);
    case kSin:
      return sin(x);
    case kCos:
      return cos(x);
    case kElu:
      return x > 0 ? x : a * expm1(x);
    case kSelu:
      return a * (x > 0 ? x : b * expm1(x));
    case kSoftplus:
      return Softplus(x, a, b);
    default:
      return x * tanh(Softplus(x, (T)1, a));  // kMish
  }
}

SKIFF_ITEM(Math, GLOBAL const T* x, GLOBAL T* out) {
  T a[3];
  ReadArguments(p, a);
  out[i] = Evaluate(p->function, x[i], a[0], a[1]);
}

SKIFF_ITEMS_END
