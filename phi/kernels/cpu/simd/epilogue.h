#pragma once

#include <cstdint>

#include "skiff/phi/common/activation.h"

namespace skiff::phi::simd {

// What a convolution or a product does to its sums before it stores them:
//   out = activation(sum + bias[channel] + residual) * scale + shift
struct Epilogue {
  const float* bias = nullptr;
  const float* residual = nullptr;  // Laid out like the output, which it may be.
  Activation activation;
  float scale = 1;
  float shift = 0;

  bool has_affine() const { return scale != 1 || shift != 0; }

  // These take an instruction or three, and are applied to the sums in their registers. The others
  // need the registers for themselves, and are left to FinishStored.
  bool finishes_in_registers() const {
    using Kind = Activation::Kind;
    return activation.kind == Kind::kIdentity || activation.kind == Kind::kRelu ||
           activation.kind == Kind::kClip || activation.kind == Kind::kHardSwish;
  }

  // Applies the activation, scale and shift to stored sums, which should still be in the cache.
  void FinishStored(int64_t rows, int64_t columns, float* out, int64_t row_stride) const;
};

}  // namespace skiff::phi::simd
