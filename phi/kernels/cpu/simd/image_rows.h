#pragma once

#include <cstdint>

namespace skiff::phi::simd {

// The rows of a channels-last image: all of them, or a ring that holds only the latest few.
struct ImageRows {
  const float* data;
  int64_t row_size;  // In floats.
  int64_t count;

  int64_t Offset(int64_t y) const { return (y < count ? y : y % count) * row_size; }
  const float* operator[](int64_t y) const { return data + Offset(y); }
};

}  // namespace skiff::phi::simd
