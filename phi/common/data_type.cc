#include "skiff/phi/common/data_type.h"

namespace skiff::phi {
namespace {

struct NamedType {
  DataType dtype;
  std::string_view name;
};

#define SKIFF_NAMED_TYPE(type, tag, name) {DataType::tag, name},
constexpr NamedType kTypes[] = {SKIFF_FOR_EACH_DATA_TYPE(SKIFF_NAMED_TYPE)};
#undef SKIFF_NAMED_TYPE

constexpr NamedType kUnsupported[] = {{DataType{23}, "complex64"},
                                      {DataType{24}, "complex128"},
                                      {DataType{32}, "float8_e4m3fn"},
                                      {DataType{33}, "float8_e5m2"}};

}  // namespace

std::string ToString(DataType dtype) {
  for (const NamedType& type : kTypes) {
    if (type.dtype == dtype) return std::string(type.name);
  }
  return "undefined";
}

DataType DataTypeFromName(std::string_view name) {
  for (const NamedType& type : kTypes) {
    if (type.name == name) return type.dtype;
  }
  PADDLE_THROW(errors::Unimplemented("Skiff has no dtype %s", name));
}

DataType DataTypeFromCode(int64_t code) {
  if (code == static_cast<int>(DataType::UNDEFINED)) return DataType::UNDEFINED;
  for (const NamedType& type : kTypes) {
    if (code == static_cast<int>(type.dtype)) return type.dtype;
  }
  for (const NamedType& type : kUnsupported) {
    PADDLE_ENFORCE_NE(code, static_cast<int>(type.dtype),
                      errors::Unimplemented("Skiff has no dtype %s", type.name));
  }
  PADDLE_THROW(errors::InvalidArgument("%d is not the number of a dtype", code));
}

}  // namespace skiff::phi
