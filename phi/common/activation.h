#pragma once

#pragma GCC visibility push(default)
namespace skiff::phi {

// An elementwise function that has a vector implementation, and that a fused operator can apply.
struct Activation {
  enum class Kind {
    kIdentity,
    kRelu,
    kClip,         // min(max(x, alpha), beta)
    kLeakyRelu,    // x < 0 ? alpha * x : x
    kHardSigmoid,  // min(max(alpha * x + beta, 0), 1)
    kHardSwish,    // x * min(max(x + 3, 0), 6) / 6
    kSigmoid,
    kSwish,  // x * sigmoid(x)
    kTanh,
    kGelu,
    kGeluTanh,  // The approximation by tanh.
  };

  Kind kind = Kind::kIdentity;
  float alpha = 0;
  float beta = 0;
};

}  // namespace skiff::phi
#pragma GCC visibility pop
