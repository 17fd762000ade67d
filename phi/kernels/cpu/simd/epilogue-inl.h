// The part of an Epilogue that works on registers.
#if defined(SKIFF_PHI_KERNELS_CPU_SIMD_EPILOGUE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SKIFF_PHI_KERNELS_CPU_SIMD_EPILOGUE_INL_H_
#undef SKIFF_PHI_KERNELS_CPU_SIMD_EPILOGUE_INL_H_
#else
#define SKIFF_PHI_KERNELS_CPU_SIMD_EPILOGUE_INL_H_
#endif

#include <utility>

#include "skiff/phi/kernels/cpu/simd/epilogue.h"
#include "skiff/phi/kernels/cpu/simd/vector-inl.h"

// An array of vectors stays in registers only if every loop over it is unrolled.
#define SKIFF_UNROLLED _Pragma("GCC unroll 32") for

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {

inline constexpr int kRegisters = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;

// For an epilogue that finishes_in_registers. It branches once for the whole tile.
template <int kCount>
HWY_INLINE void FinishInRegisters(const Epilogue& epilogue, Vector (&sums)[kCount]) {
  const Activation& activation = epilogue.activation;
  if (activation.kind == Activation::Kind::kRelu) {
    SKIFF_UNROLLED(int i = 0; i < kCount; ++i) sums[i] = Relu(sums[i]);
  } else if (activation.kind == Activation::Kind::kHardSwish) {
    SKIFF_UNROLLED(int i = 0; i < kCount; ++i) sums[i] = HardSwish(sums[i]);
  } else if (activation.kind == Activation::Kind::kClip) {
    SKIFF_UNROLLED(int i = 0; i < kCount; ++i) {
      sums[i] = Clip(sums[i], Splat(activation.alpha), Splat(activation.beta));
    }
  }
  if (epilogue.has_affine()) {
    SKIFF_UNROLLED(int i = 0; i < kCount; ++i) {
      sums[i] = hn::MulAdd(sums[i], Splat(epilogue.scale), Splat(epilogue.shift));
    }
  }
}

}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
