#include "skiff/phi/backends/cpu/denormals.h"

namespace skiff::phi {
namespace {

#if defined(__x86_64__)
constexpr uint64_t kFlushBits = 0x8040;  // MXCSR's flush-to-zero and denormals-are-zero.
uint64_t GetMode() { return __builtin_ia32_stmxcsr(); }
void SetMode(uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr uint64_t kFlushBits = uint64_t{1} << 24;  // FPCR's FZ.
uint64_t GetMode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void SetMode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr uint64_t kFlushBits = 0;
uint64_t GetMode() { return 0; }
void SetMode(uint64_t /*mode*/) {}
#endif

}  // namespace

ScopedFlushDenormals::ScopedFlushDenormals() : callers_mode_(GetMode()) {
  SetMode(GetMode() | kFlushBits);
}

ScopedFlushDenormals::~ScopedFlushDenormals() { SetMode(callers_mode_); }

bool FlushesDenormals() { return (GetMode() & kFlushBits) != 0; }

}  // namespace skiff::phi
