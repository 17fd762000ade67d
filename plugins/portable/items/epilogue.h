#pragma once

#include "plugins/portable/items/activate.h"
#include "plugins/portable/items/walk.h"

SKIFF_ITEMS_BEGIN

typedef struct {
  Epilogue epilogue;
  Walk walk;  // Over the output, through the sums, the bias and the residual.
} FinishSumsParams;

SKIFF_ITEM(FinishSums, GLOBAL const T* sums, GLOBAL const T* bias, GLOBAL const T* residual,
           GLOBAL T* out) {
  const Offsets at = Locate(&p->walk, i);
  out[i] = Finish(&p->epilogue, sums[at.a], bias, at.b, residual, at.c);
}

SKIFF_ITEMS_END
