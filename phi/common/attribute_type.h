// The C++ types that an attribute can have.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "skiff/phi/common/scalar.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

enum class AttrType : uint8_t {
  kNone,
  kBool,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kScalar,
  kString,
  kBools,
  kInts,
  kLongs,
  kFloats,
  kDoubles,
  kScalars,
  kStrings,
  kDataType,  // An int in a file.
  kEnum,      // A string in a file; any enum over int in a kernel.
  kBlock,     // The rest refer to parts of a program, and never reach a kernel.
  kBlocks,
  kVar,
  kVars,
};

std::string ToString(AttrType type);

template <typename T>
inline constexpr AttrType kAttrTypeOf = std::is_enum_v<T> ? AttrType::kEnum : AttrType::kNone;
// clang-format off
template <> inline constexpr AttrType kAttrTypeOf<bool> = AttrType::kBool;
template <> inline constexpr AttrType kAttrTypeOf<int> = AttrType::kInt;
template <> inline constexpr AttrType kAttrTypeOf<int64_t> = AttrType::kLong;
template <> inline constexpr AttrType kAttrTypeOf<float> = AttrType::kFloat;
template <> inline constexpr AttrType kAttrTypeOf<double> = AttrType::kDouble;
template <> inline constexpr AttrType kAttrTypeOf<Scalar> = AttrType::kScalar;
template <> inline constexpr AttrType kAttrTypeOf<std::string> = AttrType::kString;
template <> inline constexpr AttrType kAttrTypeOf<std::vector<bool>> = AttrType::kBools;
template <> inline constexpr AttrType kAttrTypeOf<std::vector<int>> = AttrType::kInts;
template <> inline constexpr AttrType kAttrTypeOf<IntArray> = AttrType::kLongs;
template <> inline constexpr AttrType kAttrTypeOf<std::vector<float>> = AttrType::kFloats;
template <> inline constexpr AttrType kAttrTypeOf<std::vector<double>> = AttrType::kDoubles;
template <> inline constexpr AttrType kAttrTypeOf<std::vector<Scalar>> = AttrType::kScalars;
template <> inline constexpr AttrType kAttrTypeOf<std::vector<std::string>> = AttrType::kStrings;
template <> inline constexpr AttrType kAttrTypeOf<DataType> = AttrType::kDataType;
// clang-format on

}  // namespace skiff::phi
#pragma GCC visibility pop
