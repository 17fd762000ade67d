// The part of an Epilogue that works on registers.
#if defined(SKIFF_PHI_KERNELS_CPU_SIMD_EPILOGUE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SKIFF_PHI_KERNELS_CPU_SIMD_EPILOGUE_INL_H_
#undef SKIFF_PHI_KERNELS_CPU_SIMD_EPILOGUE_INL_H_
#else
#define SKIFF_PHI_KERNELS_CPU_SIMD_EPILOGUE_INL_H_
#endif

#include <algorithm>

#include "skiff/phi/core/sanitizer_poison.h"
#include "skiff/phi/kernels/cpu/simd/epilogue.h"
#include "skiff/phi/kernels/cpu/simd/vector-inl.h"

// An array of vectors stays in registers only if every loop over it is unrolled. With a sanitizer's
// check at each access, such loops take minutes to compile.
#ifdef SKIFF_HAS_ADDRESS_SANITIZER
#define SKIFF_UNROLLED for
#else
#define SKIFF_UNROLLED _Pragma("GCC unroll 32") for
#endif

HWY_BEFORE_NAMESPACE();
namespace skiff::phi::simd::HWY_NAMESPACE {

inline constexpr int kRegisters = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;

// sum += a * b. With 15 of AVX2's 16 registers in use, GCC would move and spill the sums of an
// unrolled tile to use the instruction's other forms. This keeps each in its register, and in the
// order given.
HWY_INLINE void Accumulate(Vector a, Vector b, Vector& sum) {
#if HWY_TARGET == HWY_AVX2
  asm volatile("vfmadd231ps %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

// The activation, scale and shift of an epilogue, made ready once for many tiles. It does nothing
// if the epilogue does not finish in registers.
class Finisher {
 public:
  HWY_INLINE explicit Finisher(const Epilogue& epilogue)
      : kind_(epilogue.finishes_in_registers() ? epilogue.activation.kind : Kind::kIdentity),
        scales_(epilogue.finishes_in_registers() && epilogue.has_affine()),
        low_(Splat(epilogue.activation.alpha)),
        high_(Splat(epilogue.activation.beta)),
        scale_(Splat(epilogue.scale)),
        shift_(Splat(epilogue.shift)),
        slope_(Splat(epilogue.scale / 6)),
        offset_(Splat(epilogue.scale / 2)) {
    if (kind_ != Kind::kHardSwish) return;
    low_ = Splat(std::min(epilogue.scale, 0.0F));
    high_ = Splat(std::max(epilogue.scale, 0.0F));
  }

  // It branches once for the whole tile.
  template <int kCount>
  HWY_INLINE void operator()(Vector (&sums)[kCount]) const {
    if (kind_ == Kind::kHardSwish) {  // The scale goes into its ramp, and so comes free.
      SKIFF_UNROLLED(Vector & sum : sums) {
        sum = hn::MulAdd(sum, Clip(hn::MulAdd(sum, slope_, offset_), low_, high_), shift_);
      }
      return;
    }
    if (kind_ == Kind::kRelu) {
      SKIFF_UNROLLED(Vector & sum : sums) sum = Relu(sum);
    } else if (kind_ == Kind::kClip) {
      SKIFF_UNROLLED(Vector & sum : sums) sum = Clip(sum, low_, high_);
    }
    if (scales_) SKIFF_UNROLLED(Vector & sum : sums) sum = hn::MulAdd(sum, scale_, shift_);
  }

 private:
  using Kind = Activation::Kind;

  Kind kind_;
  bool scales_;
  Vector low_;
  Vector high_;
  Vector scale_;
  Vector shift_;
  Vector slope_;
  Vector offset_;
};

}  // namespace skiff::phi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
