#include "skiff/phi/common/float16.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace skiff::phi {
namespace {

constexpr int kFractionBits = 10;
constexpr int kMinExponent = -14;
constexpr int kSign = 0x8000;
constexpr int kInfinity = 0x7c00;
constexpr int kQuietNan = 0x7e00;
constexpr float kRoundsToInfinity = 65520;

int EncodeMagnitude(float magnitude) {
  if (std::isnan(magnitude)) return kQuietNan;
  if (magnitude >= kRoundsToInfinity) return kInfinity;
  const int exponent =
      magnitude == 0 ? kMinExponent : std::max(std::ilogb(magnitude), kMinExponent);
  // The leading one, and any carry from rounding, spill into the exponent field as they should.
  const float significand = std::nearbyint(std::ldexp(magnitude, kFractionBits - exponent));
  return ((exponent - kMinExponent) << kFractionBits) + static_cast<int>(significand);
}

float DecodeMagnitude(int bits) {
  if (bits > kInfinity) return std::numeric_limits<float>::quiet_NaN();
  if (bits == kInfinity) return std::numeric_limits<float>::infinity();
  const int steps = std::max((bits >> kFractionBits) - 1, 0);
  const int significand = bits - (steps << kFractionBits);
  return std::ldexp(static_cast<float>(significand), steps + kMinExponent - kFractionBits);
}

}  // namespace

float16::float16(float value)
    : bits(static_cast<uint16_t>(EncodeMagnitude(std::abs(value)) |
                                 (std::signbit(value) ? kSign : 0))) {}

float16::operator float() const {
  const float magnitude = DecodeMagnitude(bits & ~kSign);
  return (bits & kSign) != 0 ? -magnitude : magnitude;
}

}  // namespace skiff::phi
