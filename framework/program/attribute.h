#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "skiff/phi/common/attribute_type.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// Attribute values that refer to parts of the program.
struct BlockRef {
  int index;
};
// Stands in for a number or a list: the variable holds the value when the program runs.
struct VarRef {
  std::string name;
};

}  // namespace skiff::framework

namespace skiff::phi {
// clang-format off
template <> inline constexpr AttrType kAttrTypeOf<framework::BlockRef> = AttrType::kBlock;
template <> inline constexpr AttrType kAttrTypeOf<std::vector<framework::BlockRef>> = AttrType::kBlocks;
template <> inline constexpr AttrType kAttrTypeOf<framework::VarRef> = AttrType::kVar;
template <> inline constexpr AttrType kAttrTypeOf<std::vector<framework::VarRef>> = AttrType::kVars;
// clang-format on
}  // namespace skiff::phi

namespace skiff::framework {

namespace errors = phi::errors;
using phi::AttrType;

// Of numbers or strings.
constexpr bool IsList(AttrType type) {
  return type >= AttrType::kBools && type <= AttrType::kStrings;
}

// An immutable value of one of the AttrTypes; cheap to copy.
class Attribute {
 public:
  Attribute() = default;

  // NOLINTBEGIN(google-explicit-constructor): {"axis", 1} should read as it does in Paddle.
  template <typename T>
  requires(phi::kAttrTypeOf<T> != AttrType::kNone) Attribute(T value) : type_(phi::kAttrTypeOf<T>) {
    if constexpr (std::is_enum_v<T>) {
      value_ = Store(static_cast<int>(value));
    } else {
      value_ = Store(std::move(value));
    }
  }
  Attribute(const char* text) : Attribute(std::string(text)) {}
  // NOLINTEND(google-explicit-constructor)

  AttrType type() const { return type_; }
  bool empty() const { return type_ == AttrType::kNone; }

  // The value, which must have exactly this type. Enums are returned by value.
  template <typename T>
  decltype(auto) Get() const {
    CheckType(phi::kAttrTypeOf<T>);
    if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(*static_cast<const int*>(data()));
    } else {
      return *static_cast<const T*>(data());
    }
  }

  // The value, converted as by ConvertTo.
  template <typename T>
  T As() const {
    return ConvertTo(phi::kAttrTypeOf<T>).template Get<T>();
  }

  // Numbers convert between all widths, and to and from lists of one, if they keep their value (a
  // float may lose precision). An empty list converts to any list; a number, to the dtype that it
  // stands for. Anything else throws InvalidArgument.
  Attribute ConvertTo(AttrType type) const;

  // For passing to a phi::Function.
  const void* data() const { return value_.get(); }

 private:
  // Instantiated in attribute.cc, which spares each file of operators a second of compiling.
  template <typename T>
  static std::shared_ptr<const void> Store(T value);
  void CheckType(AttrType wanted) const;

  AttrType type_ = AttrType::kNone;
  std::shared_ptr<const void> value_;
};

// A template, so that other things do not convert to Attribute on their way to being printed.
std::string PrintAttribute(const Attribute& attribute);
template <typename T>
requires std::is_same_v<T, Attribute> std::string ToString(const T& attribute) {
  return PrintAttribute(attribute);
}

using AttributeMap = std::map<std::string, Attribute, std::less<>>;

}  // namespace skiff::framework
#pragma GCC visibility pop
