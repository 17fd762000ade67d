// Attribute values whose element type is the model's choice.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <vector>

#include "skiff/phi/common/data_type.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// static_cast between element types, defined for every value: a float that an integer type cannot
// hold gives what x86, and so Paddle, gives.
template <typename To, typename From>
To ConvertElement(From value) {
  if constexpr (std::is_class_v<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (IsInteger(kDataTypeOf<To>) && IsFloating(kDataTypeOf<From>)) {
    using Wide = std::conditional_t<sizeof(To) == 8, int64_t, int32_t>;
    constexpr Wide kLowest = std::numeric_limits<Wide>::lowest();
    const auto real = static_cast<double>(value);
    const bool fits = real >= static_cast<double>(kLowest) && real < -static_cast<double>(kLowest);
    return static_cast<To>(fits ? static_cast<Wide>(real) : kLowest);
  } else {
    return static_cast<To>(value);
  }
}

// One number of any dtype, held without loss.
class Scalar {
 public:
  Scalar() = default;
  template <typename T>  // NOLINTNEXTLINE(google-explicit-constructor): a number is a Scalar.
  requires(kDataTypeOf<T> != DataType::UNDEFINED) Scalar(T value)
      : dtype_(kDataTypeOf<T>) {  // Only the member of its kind is used.
    if constexpr (std::is_integral_v<T>) {
      integer_ = int64_t{value};
    } else {
      real_ = static_cast<double>(value);
    }
  }

  DataType dtype() const { return dtype_; }

  template <typename T>
  T to() const {
    return IsFloating(dtype_) ? ConvertElement<T>(real_) : ConvertElement<T>(integer_);
  }

  bool operator==(const Scalar&) const = default;

 private:
  DataType dtype_ = DataType::INT64;
  int64_t integer_ = 0;
  double real_ = 0;
};

// A template, so that plain numbers do not convert to Scalar on their way to being printed.
template <typename T>
requires std::is_same_v<T, Scalar> std::string ToString(const T& scalar) {
  if (IsFloating(scalar.dtype())) return ToString(scalar.template to<double>());
  return std::to_string(scalar.template to<int64_t>());
}

// Sizes, axes or indices.
using IntArray = std::vector<int64_t>;

}  // namespace skiff::phi
#pragma GCC visibility pop
