// phi::Activation, and the epilogue of the fused operators.
#pragma once

#include "plugins/portable/items/prelude.h"

SKIFF_ITEMS_BEGIN

// Numbered as Activation::Kind is.
enum {
  kIdentity,
  kRelu,
  kClip,
  kLeakyRelu,
  kHardSigmoid,
  kHardSwish,
  kSigmoid,
  kSwish,
  kTanh,
  kGelu,
  kGeluTanh,
};

// NaN stays NaN, and `high` wins over `low`.
SKIFF_GENERIC T Clip(T x, T low, T high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

SKIFF_GENERIC T Activate(int kind, T alpha, T beta, T x) {
  switch (kind) {
    case kRelu:
      return x > 0 ? x : 0;
    case kClip:
      return Clip(x, alpha, beta);
    case kLeakyRelu:
      return x < 0 ? alpha * x : x;
    case kHardSigmoid:
      return Clip(alpha * x + beta, (T)0, (T)1);
    case kHardSwish:
      return x * Clip(x + 3, (T)0, (T)6) / 6;
    case kSigmoid:
      return 1 / (1 + exp(-x));
    case kSwish:
      return x / (1 + exp(-x));
    case kTanh:
      return tanh(x);
    case kGelu:
      return x * erfc(x * (T)-0.7071067811865476) / 2;
    case kGeluTanh:  // (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel.
      return x / (1 + exp((T)-1.5957691216057308 * (x + (T)0.044715 * x * x * x)));
    default:
      return x;
  }
}

// out = activation(sum + bias[channel] + residual) * scale + shift
typedef struct {
  int activation;
  float alpha;
  float beta;
  float scale;
  float shift;
} Epilogue;

// `bias` and `residual` may be null.
SKIFF_GENERIC T Finish(const Epilogue* epilogue, T sum, GLOBAL const T* bias, Index channel,
                       GLOBAL const T* residual, Index position) {
  if (bias) sum += bias[channel];
  if (residual) sum += residual[position];
  sum = Activate(epilogue->activation, (T)epilogue->alpha, (T)epilogue->beta, sum);
  return sum * epilogue->scale + epilogue->shift;
}

SKIFF_ITEMS_END
