#include "skiff/framework/program/attribute.h"

#include <cmath>
#include <limits>
#include <optional>

namespace skiff::framework {

template <typename T>
std::shared_ptr<const void> Attribute::Store(T value) {
  return std::make_shared<T>(std::move(value));
}

#define SKIFF_INSTANTIATE_STORE(T)                          \
  template std::shared_ptr<const void> Attribute::Store(T); \
  template std::shared_ptr<const void> Attribute::Store(std::vector<T>)
SKIFF_INSTANTIATE_STORE(bool);
SKIFF_INSTANTIATE_STORE(int);
SKIFF_INSTANTIATE_STORE(int64_t);
SKIFF_INSTANTIATE_STORE(float);
SKIFF_INSTANTIATE_STORE(double);
SKIFF_INSTANTIATE_STORE(phi::Scalar);
SKIFF_INSTANTIATE_STORE(std::string);
SKIFF_INSTANTIATE_STORE(BlockRef);
SKIFF_INSTANTIATE_STORE(VarRef);
#undef SKIFF_INSTANTIATE_STORE

namespace {

using phi::Scalar;

// Calls `visit.operator()<T>(is_list)` if `type` is a number T or a list of them.
template <typename Visit>
void VisitNumeric(AttrType type, const Visit& visit) {
  [&]<typename... Ts>(std::type_identity<Ts>...) {
    ((type == phi::kAttrTypeOf<Ts> || type == phi::kAttrTypeOf<std::vector<Ts>>
          ? visit.template operator()<Ts>(type != phi::kAttrTypeOf<Ts>)
          : void()),
     ...);
  }(std::type_identity<bool>(), std::type_identity<int>(), std::type_identity<int64_t>(),
    std::type_identity<float>(), std::type_identity<double>(), std::type_identity<Scalar>());
}

std::optional<std::vector<Scalar>> Numbers(const Attribute& attribute) {
  std::optional<std::vector<Scalar>> numbers;
  VisitNumeric(attribute.type(), [&]<typename T>(bool is_list) {
    numbers.emplace();
    if (!is_list) return numbers->push_back(attribute.Get<T>());
    for (T element : attribute.Get<std::vector<T>>()) numbers->push_back(element);
  });
  if (attribute.type() == AttrType::kDataType) {
    numbers = {Scalar(static_cast<int>(attribute.Get<phi::DataType>()))};
  }
  // Python cannot tell one empty list from another, so files give them any type.
  if (attribute.type() == AttrType::kStrings && attribute.Get<std::vector<std::string>>().empty()) {
    numbers.emplace();
  }
  return numbers;
}

template <typename T>
T Narrow(const Scalar& number) {
  if constexpr (std::is_same_v<T, Scalar>) {
    return number;
  } else {
    const T narrow = number.to<T>();
    const auto real = number.to<double>();
    const bool fits = std::is_floating_point_v<T>
                          ? !std::isfinite(real) || std::isfinite(static_cast<double>(narrow))
                          : static_cast<double>(narrow) == real;
    PADDLE_ENFORCE(fits, errors::InvalidArgument("%s does not fit in the type %s", number,
                                                 phi::kAttrTypeOf<T>));
    return narrow;
  }
}

}  // namespace

void Attribute::CheckType(AttrType wanted) const {
  PADDLE_ENFORCE_EQ(
      type_, wanted,
      errors::InvalidArgument("an attribute of type %s is read as %s", type_, wanted));
}

Attribute Attribute::ConvertTo(AttrType type) const {
  if (type == type_) return *this;
  Attribute converted;
  const auto numbers = Numbers(*this);
  if (numbers && (IsList(type) || numbers->size() == 1)) {
    VisitNumeric(type, [&]<typename T>(bool is_list) {
      std::vector<T> values;
      for (const Scalar& number : *numbers) values.push_back(Narrow<T>(number));
      converted = is_list ? Attribute(values) : Attribute(static_cast<T>(values[0]));
    });
    if (type == AttrType::kDataType)
      converted = phi::DataTypeFromCode(Narrow<int>(numbers->front()));
    if (type == AttrType::kStrings && numbers->empty()) converted = std::vector<std::string>();
  }
  PADDLE_ENFORCE(!converted.empty(),
                 errors::InvalidArgument("wanted %s, but got the %s %s", type, type_, *this));
  return converted;
}

std::string PrintAttribute(const Attribute& attribute) {
  std::string text = phi::Format("<%s>", attribute.type());
  VisitNumeric(attribute.type(), [&]<typename T>(bool is_list) {
    text = is_list ? phi::Print(attribute.Get<std::vector<T>>()) : phi::Print(attribute.Get<T>());
  });
  switch (attribute.type()) {
    case AttrType::kString:
      return phi::Format("\"%s\"", attribute.Get<std::string>());
    case AttrType::kStrings:
      return phi::Print(attribute.Get<std::vector<std::string>>());
    case AttrType::kDataType:
      return ToString(attribute.Get<phi::DataType>());
    case AttrType::kBlock:
      return phi::Format("block %d", attribute.Get<BlockRef>().index);
    case AttrType::kVar:
      return attribute.Get<VarRef>().name;
    default:
      return text;
  }
}

}  // namespace skiff::framework
