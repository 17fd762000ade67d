#pragma once

#include "plugins/portable/items/prelude.h"

SKIFF_ITEMS_BEGIN

typedef struct {
  Long key;
  Long threshold;  // The least 53-bit draw that keeps an element.
} DrawMaskParams;

// It draws as phi::RandomBits does, so a key gives the same mask on every place.
SKIFF_ITEM(DrawMask, GLOBAL T* mask) {
  unsigned long bits = (unsigned long)p->key + ((unsigned long)i + 1) * 0x9e3779b97f4a7c15UL;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9UL;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebUL;
  mask[i] = (Long)((bits ^ (bits >> 31)) >> 11) >= p->threshold;
}

typedef struct {
  float multiplier;
  float divisor;
} ApplyMaskParams;

// A null mask keeps all.
SKIFF_ITEM(ApplyMask, GLOBAL const T* x, GLOBAL const unsigned char* mask, GLOBAL T* out) {
  out[i] = !mask || mask[i] ? x[i] * ((T)p->multiplier / p->divisor) : 0;
}

SKIFF_ITEMS_END
