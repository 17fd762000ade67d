// Each new state may have the memory of the old.
#pragma once

#include "plugins/portable/items/prelude.h"

SKIFF_ITEMS_BEGIN

typedef struct {
  float mu;
  int nesterov;
  float decay;
  float rescale;
} DescendParams;

// SGD, with momentum if there is a velocity.
SKIFF_ITEM(Descend, GLOBAL const T* param, GLOBAL const T* grad, GLOBAL const T* rate,
           GLOBAL const T* velocity, GLOBAL T* param_out, GLOBAL T* velocity_out) {
  T step = grad[i];
  if (velocity) {
    const T g = step * p->rescale + p->decay * param[i];
    const T moving = p->mu * velocity[i] + g;
    velocity_out[i] = moving;
    step = p->nesterov ? g + p->mu * moving : moving;
  }
  param_out[i] = param[i] - *rate * step;
}

typedef struct {
  float beta1;
  float beta2;
  float epsilon;
  float rate_ratio;
  float decay;
} AdamParams;
typedef AdamParams AdvancePowersParams;

SKIFF_ITEM(Adam, GLOBAL const T* param, GLOBAL const T* grad, GLOBAL const T* rate,
           GLOBAL const T* moment1, GLOBAL const T* moment2, GLOBAL const T* power1,
           GLOBAL const T* power2, GLOBAL T* param_out, GLOBAL T* moment1_out,
           GLOBAL T* moment2_out) {
  const T g = grad[i];
  const T mean = p->beta1 * moment1[i] + (1 - (T)p->beta1) * g;
  const T square = p->beta2 * moment2[i] + (1 - (T)p->beta2) * g * g;
  const T speed = *rate * p->rate_ratio;
  const T root = sqrt(1 - *power2);
  const T direction = mean / (sqrt(square) + p->epsilon * root);
  moment1_out[i] = mean;
  moment2_out[i] = square;
  param_out[i] = param[i] - speed * p->decay * param[i] - speed * root / (1 - *power1) * direction;
}

// Apart from Adam, all of whose items read the old powers.
SKIFF_ITEM(AdvancePowers, GLOBAL const T* power1, GLOBAL const T* power2, GLOBAL T* power1_out,
           GLOBAL T* power2_out) {
  power1_out[i] = power1[i] * p->beta1;
  power2_out[i] = power2[i] * p->beta2;
}

SKIFF_ITEMS_END
