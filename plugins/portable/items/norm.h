// A set's moments come as a centre, with the means of its elements' deviations from that and of
// their squares. The centre is a first try at the mean, and the mean deviation is the error of that
// try, which would be much magnified in a set with little spread. If it is null, it is 0.
#pragma once

#include "plugins/portable/items/walk.h"

SKIFF_ITEMS_BEGIN

SKIFF_GENERIC T Variance(T deviation, T square) {
  const T variance = square - deviation * deviation;
  return deviation != 0 && variance < 0 ? 0 : variance;
}

typedef struct {
  Walk walk;  // Through the moments, and through the scale and bias.
  float epsilon;
} NormalizeParams;

SKIFF_ITEM(Normalize, GLOBAL const T* x, GLOBAL const T* centres, GLOBAL const T* deviations,
           GLOBAL const T* squares, GLOBAL const T* scale, GLOBAL const T* bias, GLOBAL T* out) {
  const Offsets at = Locate(&p->walk, i);
  const T deviation = deviations ? deviations[at.a] : 0;
  const T factor =
      (scale ? scale[at.b] : 1) / sqrt(Variance(deviation, squares[at.a]) + p->epsilon);
  out[i] = (x[i] - centres[at.a] - deviation) * factor + (bias ? bias[at.b] : 0);
}

enum { kMean, kVariance, kInverseDeviation };

typedef struct {
  int statistic;
  float epsilon;
  float momentum;
} ReportParams;

// One statistic of each set. If `running` is given, the result is that, moved toward the statistic.
SKIFF_ITEM(Report, GLOBAL const T* centres, GLOBAL const T* deviations, GLOBAL const T* squares,
           GLOBAL const T* running, GLOBAL T* out) {
  const T deviation = deviations ? deviations[i] : 0;
  T value = p->statistic == kMean ? centres[i] + deviation : Variance(deviation, squares[i]);
  if (p->statistic == kInverseDeviation) value = 1 / sqrt(value + p->epsilon);
  out[i] = running ? running[i] + (value - running[i]) * (1 - (T)p->momentum) : value;
}

SKIFF_ITEMS_END
