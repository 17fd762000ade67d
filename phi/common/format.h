// printf-style messages for any printable type, with no streams in the header.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

#pragma GCC visibility push(default)
namespace skiff::phi {

std::string ToString(double value);

// Text, numbers, anything with a ToString overload in its namespace, and ranges of those.
template <typename T>
std::string Print(const T& value) {
  if constexpr (std::is_convertible_v<T, std::string_view>) {
    return std::string(std::string_view(value));
  } else if constexpr (std::is_same_v<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_integral_v<T>) {
    return std::to_string(value);
  } else if constexpr (requires { ToString(value); }) {
    return ToString(value);
  } else {
    std::string text = "[";
    for (const auto& element : value) {
      if (text.size() > 1) text += ", ";
      text += Print<typename T::value_type>(element);
    }
    return text + "]";
  }
}

namespace detail {

struct FormatArgument {
  const void* value;
  std::string (*print)(const void*);
};

template <typename T>
std::string PrintErased(const void* value) {
  return Print(*static_cast<const T*>(value));
}

std::string Format(std::string_view format, std::initializer_list<FormatArgument> arguments);

}  // namespace detail

// Replaces each %s, %d, %f... by the next argument. The argument's type decides how it prints, not
// the letter, so a mismatch is harmless. %% is a percent sign.
template <typename... Args>
std::string Format(std::string_view format, const Args&... args) {
  return detail::Format(format, {{&args, &detail::PrintErased<Args>}...});
}

}  // namespace skiff::phi
#pragma GCC visibility pop
