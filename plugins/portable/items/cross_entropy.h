#pragma once

#include "plugins/portable/items/activate.h"
#include "plugins/portable/items/cast.h"
#include "plugins/portable/items/softmax.h"

SKIFF_ITEMS_BEGIN

typedef struct {
  Index size;
  Index inner;
  int soft;         // The labels are probabilities, of type T.
  int label_dtype;  // Otherwise they are classes, of this.
  int ignored;
  int from_logits;
} CrossEntropyParams;
typedef CrossEntropyParams CrossEntropyGradParams;

// As on the CPU, the loss of an impossible class is finite.
SKIFF_GENERIC T NegativeLog(T probability) { return Clip(-log(probability), (T)-1e20, (T)1e20); }

// One item for each line. A label that is no class is written to `stray`.
SKIFF_ITEM(CrossEntropy, GLOBAL const T* probabilities, GLOBAL const void* labels, GLOBAL T* losses,
           GLOBAL Long* stray) {
  const Index first = i / p->inner * p->size * p->inner + i % p->inner;
  T loss = 0;
  if (p->soft) {
    for (Index k = 0; k < p->size; ++k) {
      const Index at = first + k * p->inner;
      loss += ((GLOBAL const T*)labels)[at] * NegativeLog(probabilities[at]);
    }
  } else {
    const Long label = ReadInteger(p->label_dtype, labels, i);
    if (label != p->ignored && (label < 0 || label >= p->size)) {
      *stray = label;
    } else if (label != p->ignored) {
      loss = NegativeLog(probabilities[first + label * p->inner]);
    }
  }
  losses[i] = loss;
}

// One item for each probability.
SKIFF_ITEM(CrossEntropyGrad, GLOBAL const T* probabilities, GLOBAL const void* labels,
           GLOBAL const T* loss_grad, GLOBAL T* logits_grad) {
  const Index line = LineOf(i, p->size, p->inner);
  const Long label = p->soft ? 0 : ReadInteger(p->label_dtype, labels, line);
  const T wanted = p->soft ? ((GLOBAL const T*)labels)[i] : (T)(label == i / p->inner % p->size);
  const T given = probabilities[i];
  const T slope = p->from_logits ? given - wanted : given == 0 ? 0 : -wanted / given;
  logits_grad[i] = !p->soft && label == p->ignored ? 0 : loss_grad[line] * slope;
}

SKIFF_ITEMS_END
