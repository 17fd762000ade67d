// What the fuzz targets share. A finding is a crash, a sanitizer's report, a hang, a broken Check,
// or any exception but Skiff's own.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string_view>

#include "skiff/phi/common/enforce.h"

namespace skiff::fuzz {

inline std::string_view AsBytes(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

inline void Check(bool holds, std::string_view promise) {
  if (holds) return;
  std::cerr << "A promise is broken: " << promise << "\n";
  std::abort();
}

// What `read` returns, or nothing if it refuses its input.
template <typename Read>
auto UnlessRefused(const Read& read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const phi::EnforceNotMet& error) {
    // This code marks some other exception, which was caught and renamed.
    if (error.code() == phi::ErrorCode::kExternal) throw;
    return std::nullopt;
  }
}

}  // namespace skiff::fuzz
