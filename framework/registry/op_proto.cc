#include "skiff/framework/registry/op_proto.h"

#include <algorithm>
#include <cmath>

namespace skiff::framework {
namespace {

template <typename Def, typename Field, typename Value>
Def& Assign(Def* def, Field& field, Value value) {
  field = std::move(value);
  return *def;
}

template <typename Def>
int CheckedIndex(const OpProto& proto, const std::vector<Def>& defs, std::string_view name,
                 const char* kind) {
  const int index = IndexByName(defs, name);
  PADDLE_ENFORCE_GE(index, 0, errors::NotFound("operator %s has no %s %s", proto.type, kind, name));
  return index;
}

Attribute DecodeEnum(const AttrDef& def, const Attribute& given) {
  enum class AnyEnum : int {};
  if (given.type() == AttrType::kEnum) return given;
  const std::string text = given.As<std::string>();
  std::vector<std::string> names;
  for (const auto& [name, value] : def.enumerators) {
    if (name == text) return AnyEnum{value};
    names.push_back(name);
  }
  PADDLE_THROW(errors::InvalidArgument("\"%s\" is not one of %s", text, names));
}

void CheckNumbers(const AttrDef& def, const Attribute& value) {
  const bool bounded = std::isfinite(def.lowest) || std::isfinite(def.highest);
  if (def.sizes.empty() && !bounded) return;
  const auto numbers = value.As<std::vector<double>>();
  PADDLE_ENFORCE(def.sizes.empty() || std::ranges::count(def.sizes, std::ssize(numbers)) > 0,
                 errors::InvalidArgument("the length of %s is not one of %s", value, def.sizes));
  if (!bounded) return;  // NaN passes no bound, so it is refused only where there is one.
  for (double number : numbers) {
    PADDLE_ENFORCE_GE(number, def.lowest,
                      errors::InvalidArgument("%s must be at least %s", value, def.lowest));
    PADDLE_ENFORCE_LE(number, def.highest,
                      errors::InvalidArgument("%s must be at most %s", value, def.highest));
  }
}

}  // namespace

SlotDef& SlotDef::AsDuplicable() { return Assign(this, duplicable, true); }
SlotDef& SlotDef::AsDispensable() { return Assign(this, dispensable, true); }
SlotDef& SlotDef::AsUnused() { return Assign(this, unused, true); }
SlotDef& SlotDef::ReadsOnlyMeta() { return Assign(this, meta_only, true); }
SlotDef& SlotDef::MayBeUnset() { return Assign(this, may_be_unset, true); }
SlotDef& SlotDef::OfRank(int always) { return Assign(this, rank, always); }
SlotDef& SlotDef::AsViewOf(std::string input) { return Assign(this, view_of, std::move(input)); }

SlotDef& SlotDef::AsShapeOf(std::string input) { return Assign(this, shape_of, std::move(input)); }

SlotDef& SlotDef::MayOverwrite(std::string input) {
  return Assign(this, overwrites, std::move(input));
}

SlotDef& SlotDef::DroppedIf(std::string attribute) {
  return Assign(this, dropped_if, std::move(attribute)).AsDispensable();
}

Attribute AttrDef::Decode(const Attribute& given) const {
  if (given.empty()) {
    PADDLE_ENFORCE(!default_value.empty(), errors::NotFound("attribute %s is missing", name));
    return default_value;
  }
  try {
    Attribute value = type == AttrType::kEnum ? DecodeEnum(*this, given) : given.ConvertTo(type);
    CheckNumbers(*this, value);
    if (checker) checker(value);
    PADDLE_ENFORCE(
        !only_default || Print(value) == Print(default_value),
        errors::Unimplemented("only %s is supported, not %s", Print(default_value), Print(value)));
    return value;
  } catch (const phi::EnforceNotMet& error) {
    throw phi::EnforceNotMet(error.code(), phi::Format("attribute %s: %s", name, error.message()));
  }
}

std::string AttrDef::Print(const Attribute& value) const {
  if (value.type() != AttrType::kEnum) return ToString(value);
  const int number = *static_cast<const int*>(value.data());
  for (const auto& [text, enumerator] : enumerators) {
    if (enumerator == number) return phi::Format("\"%s\"", text);
  }
  return std::to_string(number);
}

PirForm& PirForm::Operands(std::initializer_list<const char*> names) {
  return Assign(this, operands, std::vector<std::string>(names.begin(), names.end()));
}

PirForm& PirForm::Results(std::initializer_list<const char*> names) {
  return Assign(this, results, std::vector<std::string>(names.begin(), names.end()));
}

PirForm& PirForm::Rename(std::string pir_attribute, std::string attribute) {
  renames.emplace_back(std::move(pir_attribute), std::move(attribute));
  return *this;
}

PirForm& PirForm::Set(const std::string& attribute, Attribute value) {
  return Assign(this, fixed[attribute], std::move(value));
}

PirForm& PirForm::Adjust(void (*function)(OpDesc*)) { return Assign(this, adjust, function); }

int OpProto::InputIndex(std::string_view name) const {
  return CheckedIndex(*this, inputs, name, "input");
}

int OpProto::AttrIndex(std::string_view name) const {
  return CheckedIndex(*this, attrs, name, "attribute");
}

int OpProto::OutputIndex(std::string_view name) const {
  return CheckedIndex(*this, outputs, name, "output");
}

}  // namespace skiff::framework
