// The two 16-bit floats. They are storage types: arithmetic converts them to float.
#pragma once

#include <bit>
#include <cstdint>

#pragma GCC visibility push(default)
namespace skiff::phi {

// IEEE 754 binary16. Conversion from float rounds to nearest, ties to even.
struct float16 {
  uint16_t bits;

  float16() = default;
  explicit float16(float value);
  operator float() const;  // NOLINT(google-explicit-constructor): widening loses nothing.
};

// The upper half of a float. Conversion from float truncates, as Paddle's does on a CPU.
struct bfloat16 {
  uint16_t bits;

  bfloat16() = default;
  explicit bfloat16(float value)
      : bits(static_cast<uint16_t>(std::bit_cast<uint32_t>(value) >> 16)) {}
  operator float() const {  // NOLINT(google-explicit-constructor): widening loses nothing.
    return std::bit_cast<float>(uint32_t{bits} << 16);
  }
};

}  // namespace skiff::phi
#pragma GCC visibility pop
