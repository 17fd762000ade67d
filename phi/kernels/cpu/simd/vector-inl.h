// What all vector routines share. Highway compiles this once for each instruction set, hence the
// toggling include guard.
//
// A routine must work for any number of lanes, 1 included. It may load a whole vector at the end of
// a tensor or of scratch memory (see kAlignment), but must store only what is its own.
#if defined(SKIFF_PHI_KERNELS_CPU_SIMD_VECTOR_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SKIFF_PHI_KERNELS_CPU_SIMD_VECTOR_INL_H_
#undef SKIFF_PHI_KERNELS_CPU_SIMD_VECTOR_INL_H_
#else
#define SKIFF_PHI_KERNELS_CPU_SIMD_VECTOR_INL_H_
#endif

#include <cstdint>

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
inline constexpr Floats kFloats;
inline constexpr int64_t kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Vector Splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vector LoadVector(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void StoreVector(Vector v, float* to) { hn::StoreU(v, kFloats, to); }

// Stores the first `count` lanes, where count < MaxLanes(d), by halves. AVX2's masked store would
// be shorter, but takes dozens of cycles on AMD cores.
template <typename D>
HWY_INLINE void StoreFewer([[maybe_unused]] D d, [[maybe_unused]] hn::Vec<D> v,
                           [[maybe_unused]] int64_t count, [[maybe_unused]] float* to) {
#if HWY_TARGET <= HWY_AVX3
  hn::BlendedStore(v, hn::FirstN(d, count), d, to);
#elif HWY_TARGET != HWY_SCALAR
  if constexpr (constexpr int64_t kHalf = hn::MaxLanes(D()) / 2; kHalf > 0) {
    const hn::Half<D> half;
    if (count < kHalf) return StoreFewer(half, hn::LowerHalf(half, v), count, to);
    hn::StoreU(hn::LowerHalf(half, v), half, to);
    StoreFewer(half, hn::UpperHalf(half, v), count - kHalf, to + kHalf);
  }
#endif
}

// Stores the first min(count, kLanes) lanes.
HWY_INLINE void StoreUpTo(Vector v, int64_t count, float* to) {
  if (HWY_LIKELY(count >= kLanes)) return StoreVector(v, to);
  StoreFewer(kFloats, v, count, to);
}

// max(x, low) and min(x, high), which keep a NaN in x. Only x86's instructions do so by themselves.
#if HWY_TARGET <= HWY_SSE4
HWY_INLINE Vector AtLeast(Vector x, Vector low) { return hn::Max(low, x); }
HWY_INLINE Vector AtMost(Vector x, Vector high) { return hn::Min(high, x); }
#else
HWY_INLINE Vector AtLeast(Vector x, Vector low) { return hn::IfThenElse(x < low, low, x); }
HWY_INLINE Vector AtMost(Vector x, Vector high) { return hn::IfThenElse(x > high, high, x); }
#endif

HWY_INLINE Vector Clip(Vector x, Vector low, Vector high) { return AtMost(AtLeast(x, low), high); }

// Alone among Paddle's activations, this one turns NaN into 0.
#if HWY_TARGET <= HWY_SSE4
HWY_INLINE Vector Relu(Vector x) { return hn::Max(x, Splat(0)); }
#else
HWY_INLINE Vector Relu(Vector x) { return hn::IfThenElseZero(x > Splat(0), x); }
#endif

HWY_INLINE Vector HardSwish(Vector x) {
  return x * Clip(hn::MulAdd(x, Splat(1.0F / 6), Splat(0.5F)), Splat(0), Splat(1));
}

}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
