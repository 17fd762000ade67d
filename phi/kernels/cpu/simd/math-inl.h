// Transcendental functions of float vectors. Highway's own give 0 for Exp(200) and Exp(NaN), and
// lack Erf. These are right for every input, to a relative error below 1e-6; the polynomials are
// minimax fits over the ranges stated beside them.
#if defined(SKIFF_PHI_KERNELS_CPU_SIMD_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SKIFF_PHI_KERNELS_CPU_SIMD_MATH_INL_H_
#undef SKIFF_PHI_KERNELS_CPU_SIMD_MATH_INL_H_
#else
#define SKIFF_PHI_KERNELS_CPU_SIMD_MATH_INL_H_
#endif

#include "skiff/phi/kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {

// The coefficients run from the highest power to the constant.
template <typename... Lower>
HWY_INLINE Vector Polynomial(Vector x, float highest, Lower... lower) {
  Vector sum = Splat(highest);
  ((sum = hn::MulAdd(sum, x, Splat(lower))), ...);
  return sum;
}

// Adding this rounds to an integer n, and leaves n + 126 in the lowest bits.
inline constexpr float kRounder = 0x1.8p23F + 126;
inline constexpr float kLog2E = 1.442695F;

// 2^(n - 1), from n + kRounder. It is 0 for n = -126, and is not yet infinite for n = 128.
HWY_INLINE Vector HalfPowerOfTwo(Vector biased) {
  return hn::BitCast(kFloats,
                     hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>(), biased)));
}

// Results below 2e-38 are 0, so that nothing after it meets a slow denormal.
HWY_INLINE Vector Exp(Vector x) {
  x = AtMost(AtLeast(x, Splat(-87.3F)), Splat(89));
  // x = n ln 2 + r.
  const Vector biased = hn::MulAdd(x, Splat(kLog2E), Splat(kRounder));
  const Vector n = biased - Splat(kRounder);
  // The first part of ln 2 is short enough for its product with n to be exact.
  const Vector r = hn::MulAdd(n, Splat(2.1219444e-4F), hn::MulAdd(n, Splat(-0.693359375F), x));
  return HalfPowerOfTwo(biased) * Polynomial(r, 0.016580595F, 0.08379626F, 0.33335274F, 0.99998295F,
                                             1.9999994F,
                                             2.0F);  // 2 e^r, for |r| <= ln 2 / 2
}

// 2^(x * unit), for an exponent that is NaN or known to lie in [-126, 0], where -126 gives 0. It is
// a quarter shorter than Exp, and adds no more error than the rounding of x has caused already.
HWY_INLINE Vector Decay(Vector x, float unit) {
  const Vector biased = hn::MulAdd(x, Splat(unit), Splat(kRounder));
  const Vector r = hn::MulAdd(x, Splat(unit), Splat(kRounder) - biased);
  return HalfPowerOfTwo(biased) * Polynomial(r, 0.00265294F, 0.019343118F, 0.11101468F, 0.48044482F,
                                             1.386294F,
                                             2.0F);  // 2 * 2^r, for |r| <= 1 / 2
}

HWY_INLINE Vector Sigmoid(Vector x) { return Splat(1) / (Splat(1) + Exp(hn::Neg(x))); }

// x * Sigmoid(x).
HWY_INLINE Vector Swish(Vector x) { return x / (Splat(1) + Exp(hn::Neg(x))); }

HWY_INLINE Vector Tanh(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector far = Splat(1) - Splat(2) / (Splat(1) + Exp(size + size));
  // That difference cancels near 0.
  const Vector square = x * x;
  const Vector near =
      x * Polynomial(square, 0.016458541F, -0.052684035F, 0.1332094F, -0.3333296F, 1.0F);
  return hn::IfThenElse(size < Splat(0.55F), near, hn::CopySignToAbs(far, x));
}

// 1 - Erf(|x|), to an absolute error of 2e-7.
HWY_INLINE Vector ErfTail(Vector x) {
  const Vector size = hn::Abs(x);
  return Exp(size * Polynomial(hn::Min(size, Splat(4)), -1.443968e-5F, 1.7026797e-4F, -5.960164e-4F,
                               -1.2168086e-3F, 0.020138962F, -0.10315024F, -0.6365546F,
                               -1.1283828F));
}

HWY_INLINE Vector Erf(Vector x) {
  const Vector near = x * Polynomial(x * x, -0.024400994F, 0.112460695F, -0.37610775F, 1.128379F);
  return hn::IfThenElse(hn::Abs(x) < Splat(0.5F), near, hn::CopySign(Splat(1) - ErfTail(x), x));
}

}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
