#pragma once

#include "plugins/portable/items/unary.h"

SKIFF_ITEMS_BEGIN

typedef PointwiseParams ChainParams;

SKIFF_GENERIC T Sigmoid(T x) { return 1 / (1 + exp(-x)); }
SKIFF_GENERIC bool IsBetween(T x, T low, T high) { return x > low && x < high; }

// `saved` is the function's input, or its output where that says as much.
SKIFF_GENERIC T Slope(int function, T alpha, T beta, T saved) {
  const T x = saved;
  const T out = saved;
  switch (function) {
    case kRelu:
      return out > 0 ? 1 : 0;
    case kClip:
      return IsBetween(x, alpha, beta) ? 1 : 0;
    case kLeakyRelu:
      return x < 0 ? alpha : 1;
    case kHardSigmoid:
      return IsBetween(out, (T)0, (T)1) ? alpha : 0;
    case kHardSwish:
      return x > -3 ? (x < 3 ? x / 3 + (T)0.5 : 1) : 0;
    case kSigmoid:
      return out * (1 - out);
    case kSwish:
      return Sigmoid(x) * (1 + x * Sigmoid(-x));
    case kTanh:
      return 1 - out * out;
    case kGelu:
      return erfc(x * (T)-0.7071067811865476) / 2 + x * (T)0.3989422804014327 * exp(-x * x / 2);
    case kGeluTanh: {
      const T factor = (T)1.5957691216057308;
      const T gate = Sigmoid(factor * (x + (T)0.044715 * x * x * x));
      return gate + x * gate * (1 - gate) * factor * (1 + (T)0.134145 * x * x);
    }
    case kAbs:
      return x > 0 ? 1 : x < 0 ? -1 : 0;
    case kSquare:
      return 2 * x;
    case kSqrt:
      return (T)0.5 / out;
    case kExp:
      return out;
    default:
      return 1 / x;  // kLog
  }
}

SKIFF_ITEM(Chain, GLOBAL const T* saved, GLOBAL const T* out_grad, GLOBAL T* x_grad) {
  T a[3];
  ReadArguments(p, a);
  x_grad[i] = out_grad[i] * Slope(p->function, a[0], a[1], saved[i]);
}

SKIFF_ITEMS_END
