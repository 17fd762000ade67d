// Element types, and the way between them and C++ types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "skiff/phi/common/enforce.h"
#include "skiff/phi/common/float16.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// The values are those of Paddle's files, so a `dtype` attribute needs no table.
enum class DataType : int {
  UNDEFINED = -1,
  ALL_DTYPE = UNDEFINED,  // In a kernel's key: it serves every dtype.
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
};

#define SKIFF_FOR_EACH_DATA_TYPE(X) \
  X(bool, BOOL, "bool")             \
  X(uint8_t, UINT8, "uint8")        \
  X(int8_t, INT8, "int8")           \
  X(int16_t, INT16, "int16")        \
  X(int32_t, INT32, "int32")        \
  X(int64_t, INT64, "int64")        \
  X(float16, FLOAT16, "float16")    \
  X(bfloat16, BFLOAT16, "bfloat16") \
  X(float, FLOAT32, "float32")      \
  X(double, FLOAT64, "float64")

template <typename T>
inline constexpr DataType kDataTypeOf = DataType::UNDEFINED;
#define SKIFF_DATA_TYPE_OF(type, dtype, name) \
  template <>                                 \
  inline constexpr DataType kDataTypeOf<type> = DataType::dtype;
SKIFF_FOR_EACH_DATA_TYPE(SKIFF_DATA_TYPE_OF)
#undef SKIFF_DATA_TYPE_OF

// Bytes in one element; 0 for UNDEFINED.
constexpr size_t SizeOf(DataType dtype) {
#define SKIFF_SIZE_OF(type, tag, name) \
  if (dtype == DataType::tag) return sizeof(type);
  SKIFF_FOR_EACH_DATA_TYPE(SKIFF_SIZE_OF)
#undef SKIFF_SIZE_OF
  return 0;
}

constexpr bool IsFloating(DataType dtype) {
  return dtype == DataType::FLOAT32 || dtype == DataType::FLOAT64 || dtype == DataType::FLOAT16 ||
         dtype == DataType::BFLOAT16;
}

constexpr bool IsInteger(DataType dtype) {
  return dtype != DataType::UNDEFINED && dtype != DataType::BOOL && !IsFloating(dtype);
}

// NumPy's names: "float32", "int64", "bool".
std::string ToString(DataType dtype);
DataType DataTypeFromName(std::string_view name);
// From the number in a file. -1 is UNDEFINED; a type that Skiff lacks is refused by name.
DataType DataTypeFromCode(int64_t code);

// Calls `visitor.template operator()<T>()` with the C++ type of `dtype`:
//   VisitDataType(dtype, [&]<typename T>() { ... });
template <typename Visitor>
decltype(auto) VisitDataType(DataType dtype, Visitor&& visitor) {
#define SKIFF_VISIT(type, tag, name) \
  if (dtype == DataType::tag) return visitor.template operator()<type>();
  SKIFF_FOR_EACH_DATA_TYPE(SKIFF_VISIT)
#undef SKIFF_VISIT
  PADDLE_THROW(errors::InvalidArgument("the dtype is undefined"));
}

}  // namespace skiff::phi
#pragma GCC visibility pop
