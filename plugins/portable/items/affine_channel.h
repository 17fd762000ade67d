#pragma once

#include "plugins/portable/items/prelude.h"

SKIFF_ITEMS_BEGIN

typedef struct {
  Index channels;
  Index inner;  // The distance between neighbouring channels.
} AffineChannelParams;

SKIFF_ITEM(AffineChannel, GLOBAL const T* x, GLOBAL const T* scale, GLOBAL const T* bias,
           GLOBAL T* out) {
  const Index channel = i / p->inner % p->channels;
  out[i] = x[i] * scale[channel] + bias[channel];
}

SKIFF_ITEMS_END
