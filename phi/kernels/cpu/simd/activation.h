// Vector routines that map each float to another. They run on the calling thread, and `out` may be
// `x`, which must be tensor or scratch memory since its last vector is loaded whole.
#pragma once

#include <cstdint>

#include "skiff/phi/common/activation.h"

namespace skiff::phi::simd {

void Activate(const Activation& activation, const float* x, float* out, int64_t count);

// x_grad = out_grad * the slope, and may be `out_grad`. `saved` is the output of hard sigmoid,
// sigmoid and tanh, and the input of the rest; for relu and clip, either will do.
void ActivationGrad(const Activation& activation, const float* saved, const float* out_grad,
                    float* x_grad, int64_t count);

// out = (x + before) * scale + after, with each step rounded.
void Scale(float before, float scale, float after, const float* x, float* out, int64_t count);

void Exp(const float* x, float* out, int64_t count);
void Erf(const float* x, float* out, int64_t count);

}  // namespace skiff::phi::simd
