// 16-bit floats as Paddle's sources use them: with arithmetic of their own, and numeric_limits.
#pragma once

#include <limits>
#include <type_traits>

#include "skiff/phi/common/float16.h"

#pragma GCC visibility push(default)
namespace skiff::compat {

template <typename Stored>
struct Half {
  uint16_t x;  // The bits, under Paddle's name.

  Half() = default;
  template <typename T>
  requires std::is_convertible_v<T, float>
  explicit Half(T value) : x(Stored(static_cast<float>(value)).bits) {}

  static constexpr Half FromBits(uint16_t bits) { return std::bit_cast<Half>(bits); }

  template <typename T>
  requires std::is_arithmetic_v<T> Half& operator=(T value) { return *this = Half(value); }
  // NOLINTNEXTLINE(google-explicit-constructor): widening loses nothing.
  operator float() const { return std::bit_cast<Stored>(x); }

  friend Half operator+(Half a, Half b) { return Half(float(a) + float(b)); }
  friend Half operator-(Half a, Half b) { return Half(float(a) - float(b)); }
  friend Half operator*(Half a, Half b) { return Half(float(a) * float(b)); }
  friend Half operator/(Half a, Half b) { return Half(float(a) / float(b)); }
  Half operator-() const { return Half(-float(*this)); }
  Half& operator+=(float other) { return *this = float(*this) + other; }
  Half& operator-=(float other) { return *this = float(*this) - other; }
  Half& operator*=(float other) { return *this = float(*this) * other; }
  Half& operator/=(float other) { return *this = float(*this) / other; }
};

using float16 = Half<phi::float16>;
using bfloat16 = Half<phi::bfloat16>;

}  // namespace skiff::compat
#pragma GCC visibility pop

template <typename Stored>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): a specialisation for our own type.
class std::numeric_limits<skiff::compat::Half<Stored>> {
  using Half = skiff::compat::Half<Stored>;

  static constexpr int kFractionBits = std::is_same_v<Half, skiff::compat::float16> ? 10 : 7;
  static constexpr int kUnit = 1 << kFractionBits;  // Of the exponent.
  static constexpr int kInfinity = 0x8000 - kUnit;
  static constexpr int kOne = 0x4000 - kUnit;

 public:
  static constexpr bool is_specialized = true;
  static constexpr bool is_signed = true;
  static constexpr bool is_integer = false;
  static constexpr bool has_infinity = true;
  static constexpr bool has_quiet_NaN = true;
  static constexpr int digits = kFractionBits + 1;

  static constexpr Half min() { return Half::FromBits(kUnit); }
  static constexpr Half max() { return Half::FromBits(kInfinity - 1); }
  static constexpr Half lowest() { return Half::FromBits(0x8000 | (kInfinity - 1)); }
  static constexpr Half epsilon() { return Half::FromBits(kOne - kFractionBits * kUnit); }
  static constexpr Half infinity() { return Half::FromBits(kInfinity); }
  static constexpr Half quiet_NaN() { return Half::FromBits(kInfinity | kUnit / 2); }
};
