#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace skiff::phi::funcs {

// memcpy for loops over rows that may be short, such as the channels of one pixel, where a call
// costs more than the copy. The last move of a row overlaps the one before, so there is no tail.
inline void CopyBytes(std::byte* to, const std::byte* from, int64_t size) {
  constexpr int64_t kLongRow = 256;
  if (size >= 16 && size <= kLongRow) {
    for (int64_t i = 0; i < size - 16; i += 16) std::memcpy(to + i, from + i, 16);
    std::memcpy(to + size - 16, from + size - 16, 16);
  } else if (size >= 8 && size < 16) {
    std::memcpy(to, from, 8);
    std::memcpy(to + size - 8, from + size - 8, 8);
  } else if (size == 4) {
    std::memcpy(to, from, 4);
  } else if (size > 0) {
    std::memcpy(to, from, size);
  }
}

}  // namespace skiff::phi::funcs
