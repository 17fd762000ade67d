#include "skiff/phi/kernels/cpu/simd/activation.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "skiff/phi/kernels/cpu/simd/activation.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h, which includes this file once for each instruction set.
#include "skiff/phi/kernels/cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {
namespace {

// Functions take their two parameters as vectors, so that one loop serves them all.
template <Vector (*kFunction)(Vector, Vector, Vector)>
void Map(const Activation& activation, const float* x, float* out, int64_t count) {
  const Vector alpha = Splat(activation.alpha);
  const Vector beta = Splat(activation.beta);
  for (int64_t i = 0; i < count; i += kLanes) {
    StoreUpTo(kFunction(LoadVector(x + i), alpha, beta), count - i, out + i);
  }
}

template <Vector (*kFunction)(Vector)>
HWY_INLINE Vector Plain(Vector x, Vector /*alpha*/, Vector /*beta*/) {
  return kFunction(x);
}

HWY_INLINE Vector LeakyRelu(Vector x, Vector slope, Vector /*beta*/) {
  return hn::IfThenElse(x < Splat(0), x * slope, x);
}

HWY_INLINE Vector HardSigmoid(Vector x, Vector slope, Vector offset) {
  return Clip(hn::MulAdd(x, slope, offset), Splat(0), Splat(1));
}

// log2 of the normal distribution's tail beyond |x|, which is all that GELU needs of Erf and does
// not cancel. It is ErfTail(x / sqrt(2)) / 2, with all the factors moved into the coefficients.
HWY_INLINE Vector LogNormalTail(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector slope =
      Polynomial(hn::Min(size, Splat(5.656854F)), -1.3020034e-6F, 2.1712134e-5F, -1.0748374e-4F,
                 -3.1032861e-4F, 7.263595e-3F, -0.052613814F, -0.45917708F, -1.1511078F);
  return hn::Max(hn::MulAdd(size, slope, Splat(-1)), Splat(-126));
}

// Each polynomial has a loop of its own. In one, they make a chain so long that too few vectors fit
// in the core's window to keep it busy.
void Gelu(const float* x, float* out, int64_t count) {
  constexpr int64_t kBlock = 512;
  HWY_ALIGN float logs[kBlock];
  for (; count > 0; count -= kBlock, x += kBlock, out += kBlock) {
    const int64_t size = std::min(count, kBlock);
    for (int64_t i = 0; i < size; i += kLanes)
      StoreVector(LogNormalTail(LoadVector(x + i)), logs + i);
    for (int64_t i = 0; i < size; i += kLanes) {
      const Vector v = LoadVector(x + i);
      const Vector tail = Decay(LoadVector(logs + i), 1);
      StoreUpTo(v * hn::IfThenElse(v < Splat(0), tail, Splat(1) - tail), size - i, out + i);
    }
  }
}

// (1 + tanh(u)) / 2 is sigmoid(2 u).
HWY_INLINE Vector GeluTanh(Vector x) {
  constexpr float kSlope = -2 * 0.79788456F;
  return x / (Splat(1) + Exp(x * Polynomial(x * x, 0.044715F * kSlope, kSlope)));
}

template <Vector (*kSlope)(Vector, Vector, Vector)>
void Chain(const Activation& activation, const float* saved, const float* out_grad, float* x_grad,
           int64_t count) {
  const Vector alpha = Splat(activation.alpha);
  const Vector beta = Splat(activation.beta);
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vector slope = kSlope(LoadVector(saved + i), alpha, beta);
    StoreUpTo(slope * LoadVector(out_grad + i), count - i, x_grad + i);
  }
}

HWY_INLINE Vector IdentitySlope(Vector /*x*/) { return Splat(1); }
HWY_INLINE Vector ReluSlope(Vector x) { return hn::IfThenElseZero(x > Splat(0), Splat(1)); }
HWY_INLINE Vector SigmoidSlope(Vector out) { return out * (Splat(1) - out); }
HWY_INLINE Vector TanhSlope(Vector out) { return hn::NegMulAdd(out, out, Splat(1)); }

HWY_INLINE Vector ClipSlope(Vector x, Vector low, Vector high) {
  return hn::IfThenElseZero(hn::And(x > low, x < high), Splat(1));
}

HWY_INLINE Vector LeakyReluSlope(Vector x, Vector slope, Vector /*beta*/) {
  return hn::IfThenElse(x < Splat(0), slope, Splat(1));
}

HWY_INLINE Vector HardSigmoidSlope(Vector out, Vector slope, Vector /*offset*/) {
  return slope * ClipSlope(out, Splat(0), Splat(1));
}

HWY_INLINE Vector HardSwishSlope(Vector x) {
  const Vector ramp = hn::MulAdd(x, Splat(1.0F / 3), Splat(0.5F));
  return hn::IfThenElseZero(x > Splat(-3), hn::IfThenElse(x < Splat(3), ramp, Splat(1)));
}

HWY_INLINE Vector SwishSlope(Vector x) {
  const Vector gate = Sigmoid(x);
  return hn::MulAdd(x, SigmoidSlope(gate), gate);
}

HWY_INLINE Vector GeluSlope(Vector x) {
  const Vector tail = Decay(LogNormalTail(x), 1);
  const Vector density = Splat(0.39894228F) * Exp(Splat(-0.5F) * x * x);
  return hn::MulAdd(x, density, hn::IfThenElse(x < Splat(0), tail, Splat(1) - tail));
}

HWY_INLINE Vector GeluTanhSlope(Vector x) {
  constexpr float kSlope = 2 * 0.79788456F;
  const Vector gate = Sigmoid(x * Polynomial(x * x, 0.044715F * kSlope, kSlope));
  return hn::MulAdd(x * SigmoidSlope(gate), Polynomial(x * x, 3 * 0.044715F * kSlope, kSlope),
                    gate);
}

}  // namespace

void ActivationGradAll(const Activation& activation, const float* saved, const float* out_grad,
                       float* x_grad, int64_t count) {
  using enum Activation::Kind;
  switch (activation.kind) {
    case kIdentity:
      return Chain<Plain<IdentitySlope>>(activation, saved, out_grad, x_grad, count);
    case kRelu:
      return Chain<Plain<ReluSlope>>(activation, saved, out_grad, x_grad, count);
    case kClip:
      return Chain<ClipSlope>(activation, saved, out_grad, x_grad, count);
    case kLeakyRelu:
      return Chain<LeakyReluSlope>(activation, saved, out_grad, x_grad, count);
    case kHardSigmoid:
      return Chain<HardSigmoidSlope>(activation, saved, out_grad, x_grad, count);
    case kHardSwish:
      return Chain<Plain<HardSwishSlope>>(activation, saved, out_grad, x_grad, count);
    case kSigmoid:
      return Chain<Plain<SigmoidSlope>>(activation, saved, out_grad, x_grad, count);
    case kSwish:
      return Chain<Plain<SwishSlope>>(activation, saved, out_grad, x_grad, count);
    case kTanh:
      return Chain<Plain<TanhSlope>>(activation, saved, out_grad, x_grad, count);
    case kGelu:
      return Chain<Plain<GeluSlope>>(activation, saved, out_grad, x_grad, count);
    case kGeluTanh:
      return Chain<Plain<GeluTanhSlope>>(activation, saved, out_grad, x_grad, count);
  }
}

void ActivateAll(const Activation& activation, const float* x, float* out, int64_t count) {
  using enum Activation::Kind;
  switch (activation.kind) {
    case kIdentity:
      if (out != x) std::memcpy(out, x, count * sizeof(float));
      return;
    case kRelu:
      return Map<Plain<Relu>>(activation, x, out, count);
    case kClip:
      return Map<Clip>(activation, x, out, count);
    case kLeakyRelu:
      return Map<LeakyRelu>(activation, x, out, count);
    case kHardSigmoid:
      return Map<HardSigmoid>(activation, x, out, count);
    case kHardSwish:
      return Map<Plain<HardSwish>>(activation, x, out, count);
    case kSigmoid:
      return Map<Plain<Sigmoid>>(activation, x, out, count);
    case kSwish:
      return Map<Plain<Swish>>(activation, x, out, count);
    case kTanh:
      return Map<Plain<Tanh>>(activation, x, out, count);
    case kGelu:
      return Gelu(x, out, count);
    case kGeluTanh:
      return Map<Plain<GeluTanh>>(activation, x, out, count);
  }
}

void ScaleAll(float before, float scale, float after, const float* x, float* out, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    // Adding 0 keeps the compiler from fusing the product with `after`. Models compute sizes this
    // way and then truncate them, so the last bit has to be Paddle's.
    const Vector product = hn::MulAdd(LoadVector(x + i) + Splat(before), Splat(scale), Splat(0));
    StoreUpTo(product + Splat(after), count - i, out + i);
  }
}

void ExpAll(const float* x, float* out, int64_t count) { Map<Plain<Exp>>({}, x, out, count); }
void ErfAll(const float* x, float* out, int64_t count) { Map<Plain<Erf>>({}, x, out, count); }

}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skiff::phi::simd {

HWY_EXPORT(ActivateAll);
HWY_EXPORT(ActivationGradAll);
HWY_EXPORT(ScaleAll);
HWY_EXPORT(ExpAll);
HWY_EXPORT(ErfAll);

void Activate(const Activation& activation, const float* x, float* out, int64_t count) {
  HWY_DYNAMIC_DISPATCH(ActivateAll)(activation, x, out, count);
}

void ActivationGrad(const Activation& activation, const float* saved, const float* out_grad,
                    float* x_grad, int64_t count) {
  HWY_DYNAMIC_DISPATCH(ActivationGradAll)(activation, saved, out_grad, x_grad, count);
}

void Scale(float before, float scale, float after, const float* x, float* out, int64_t count) {
  HWY_DYNAMIC_DISPATCH(ScaleAll)(before, scale, after, x, out, count);
}

void Exp(const float* x, float* out, int64_t count) { HWY_DYNAMIC_DISPATCH(ExpAll)(x, out, count); }
void Erf(const float* x, float* out, int64_t count) { HWY_DYNAMIC_DISPATCH(ErfAll)(x, out, count); }

}  // namespace skiff::phi::simd
#endif
