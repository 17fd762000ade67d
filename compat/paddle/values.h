// The small types of Paddle's interface. They convert implicitly wherever Paddle's do.
#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "skiff/compat/paddle/half.h"
#include "skiff/phi/common/scalar.h"
#include "skiff/phi/core/ddim.h"

#pragma GCC visibility push(default)
namespace skiff::phi {
std::ostream& operator<<(std::ostream& stream, const DDim& dims);
}  // namespace skiff::phi

// NOLINTBEGIN(google-explicit-constructor)
namespace skiff::compat {

// The numbers are those of phi::DataType.
enum class DataType : int {
  UNDEFINED = -1,
  BOOL = 0,
  INT16 = 1,
  INT32 = 2,
  INT64 = 3,
  FLOAT16 = 4,
  FLOAT32 = 5,
  FLOAT64 = 6,
  UINT8 = 20,
  INT8 = 21,
  BFLOAT16 = 22,
  // No tensor has these, but a `switch` may name them.
  COMPLEX64 = 23,
  COMPLEX128 = 24,
  FLOAT8_E4M3FN = 32,
  FLOAT8_E5M2 = 33,
  UINT16 = 36,
  UINT32 = 37,
  UINT64 = 38,
};

template <typename T>
inline constexpr DataType kDataTypeOf = static_cast<DataType>(phi::kDataTypeOf<T>);
template <typename Stored>
inline constexpr DataType kDataTypeOf<Half<Stored>> = kDataTypeOf<Stored>;
// clang-format off
template <> inline constexpr DataType kDataTypeOf<uint16_t> = DataType::UINT16;
template <> inline constexpr DataType kDataTypeOf<uint32_t> = DataType::UINT32;
template <> inline constexpr DataType kDataTypeOf<uint64_t> = DataType::UINT64;
// clang-format on

template <typename T>
struct CppTypeToDataType {
  static constexpr DataType Type() { return kDataTypeOf<T>; }
};

constexpr size_t SizeOf(DataType dtype) { return phi::SizeOf(static_cast<phi::DataType>(dtype)); }
std::string ToString(DataType dtype);
inline std::string DataTypeToString(DataType dtype) { return ToString(dtype); }
std::ostream& operator<<(std::ostream& stream, DataType dtype);

enum class AllocationType { UNDEFINED, CPU, GPU, GPUPINNED, XPU };
enum class PlaceType { kUNK, kCPU, kGPU };  // The older spelling.

// Every tensor is on the CPU. The other places exist to be compared with.
class Place {
 public:
  constexpr Place() = default;
  constexpr explicit Place(AllocationType type, int device_id = 0)
      : type_(type), device_id_(device_id) {}
  constexpr Place(PlaceType type) : Place(static_cast<AllocationType>(type)) {}

  constexpr AllocationType GetType() const { return type_; }
  constexpr int GetDeviceId() const { return device_id_; }

  friend constexpr bool operator==(const Place&, const Place&) = default;

 private:
  AllocationType type_ = AllocationType::UNDEFINED;
  int device_id_ = 0;
};

template <AllocationType kType>
struct PlaceOfType : Place {
  constexpr explicit PlaceOfType(int device_id = 0) : Place(kType, device_id) {}
};
using CPUPlace = PlaceOfType<AllocationType::CPU>;
using GPUPlace = PlaceOfType<AllocationType::GPU>;
using GPUPinnedPlace = PlaceOfType<AllocationType::GPUPINNED>;
using XPUPlace = PlaceOfType<AllocationType::XPU>;

std::string ToString(const Place& place);
std::ostream& operator<<(std::ostream& stream, const Place& place);

// A number of any C++ type.
class Scalar {
 public:
  template <typename T>
  requires std::is_convertible_v<T, double> Scalar(T value)
      : value_(static_cast<std::conditional_t<std::is_integral_v<T>, int64_t, double>>(value)) {}

  template <typename T>
  T to() const {
    return value_.to<T>();
  }
  const phi::Scalar& value() const { return value_; }

 private:
  phi::Scalar value_;
};

using phi::DDim;

// Sizes or axes: a vector, or a braced list whose numbers may differ in type.
class IntArray {
 public:
  IntArray() = default;
  IntArray(std::initializer_list<Scalar> values);
  IntArray(const std::vector<int64_t>& values);
  template <typename T>
  IntArray(const std::vector<T>& values) : values_(values.begin(), values.end()) {}
  IntArray(const DDim& dims);

  const std::vector<int64_t>& GetData() const { return values_; }
  size_t size() const { return values_.size(); }
  int64_t operator[](size_t i) const { return values_[i]; }

 private:
  std::vector<int64_t> values_;
};

inline DDim make_ddim(const IntArray& dims) { return DDim(dims.GetData()); }
inline int64_t product(const DDim& dims) { return dims.Product(); }
template <typename T = int64_t>
std::vector<T> vectorize(const DDim& dims) {
  return std::vector<T>(dims.begin(), dims.end());
}

namespace detail {
[[noreturn]] void ThrowAbsent();
}  // namespace detail

inline constexpr std::nullopt_t none = std::nullopt;

template <typename T>
class optional : public std::optional<T> {
 public:
  using std::optional<T>::optional;

  bool is_initialized() const { return this->has_value(); }
  T* get_ptr() { return *this ? &**this : nullptr; }
  const T* get_ptr() const { return *this ? &**this : nullptr; }
  // These throw if there is none.
  T& get() { return const_cast<T&>(std::as_const(*this).get()); }
  const T& get() const {
    if (!*this) detail::ThrowAbsent();
    return **this;
  }
};

template <typename T>
optional<T> make_optional(const T& value) {
  return value;
}

}  // namespace skiff::compat
#pragma GCC visibility pop
// NOLINTEND(google-explicit-constructor)
