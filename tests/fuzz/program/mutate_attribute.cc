#include "skiff/framework/registry/op_info.h"
#include "tests/fuzz/program/conversion.h"
#include "tests/fuzz/program/mutations.h"

namespace skiff::fuzz {
namespace {

using framework::AttrDef;
using framework::AttrType;

// In the type that the maker declares, which has room for every value that it can take.
Sample::Attr Present(const Sample::Op& op, const AttrDef& def) {
  const std::string type = def.type == AttrType::kEnum ? "string" : ToString(def.type);
  if (const auto given = op.attrs.find(def.name); given != op.attrs.end()) {
    return {type, given->second.values};
  }
  if (def.default_value.empty() || def.type == AttrType::kEnum) return {type, {}};
  return AttrOf(def.default_value);
}

// As suits an equation of einsum.
std::string MutatedText(Dice& dice, const std::string& text) {
  std::vector<std::string> pieces;
  for (char letter : text) pieces.emplace_back(1, letter);
  dice.Rearrange<std::string>(&pieces, dice.OneOf({"i", "j", "k", "Z", ",", "->", "...", "."}));
  std::string result;
  for (const std::string& piece : pieces) result += piece;
  return result;
}

std::string MutatedElement(Dice& dice, const AttrDef& def, const std::string& type,
                           const std::string& old) {
  if (!def.enumerators.empty()) return dice.Among(def.enumerators).first;
  if (type.starts_with("bool")) return ToInteger(old) == 0 ? "1" : "0";
  if (type.starts_with("string")) return MutatedText(dice, old);
  if (type == "dtype") return std::to_string(dice.OneOf({-1, 0, 1, 2, 3, 4, 5, 6, 7, 20, 21, 22}));
  if (type == "block") return std::to_string(dice.Below(5) - 1);
  if (!type.starts_with("int") && !dice.OneIn(3)) return dice.Real();
  return std::to_string(dice.Integer(ToInteger(old), type == "int" || type == "int[]"));
}

void MutateValue(Dice& dice, const AttrDef& def, Sample::Attr* attr) {
  const bool is_list = attr->type.ends_with("[]");
  if (is_list && dice.OneIn(4)) {
    return dice.Rearrange(&attr->values, std::to_string(dice.Below(4)));
  }
  if (attr->values.empty()) attr->values.resize(def.sizes.empty() ? 1 : dice.Among(def.sizes), "1");
  if (attr->values.empty()) return;
  std::string& element = dice.Among(attr->values);
  element = MutatedElement(dice, def, attr->type, element);
  if (is_list && dice.OneIn(4)) attr->values.assign(attr->values.size(), std::string(element));
}

// Its value is then unknown at Prepare, unless the tensors are weights.
void MoveToTensors(Dice& dice, const AttrDef& def, const Sample::Attr& attr, Sample::Op* op,
                   Sample* sample) {
  const bool in_slot = !def.tensor_sources.empty() && !dice.OneIn(4);
  const AttrDef::TensorSource source =
      in_slot ? dice.Among(def.tensor_sources) : AttrDef::TensorSource{"", dice.OneIn(2)};
  const auto add = [&](const Words& values) {
    const char* dtype = attr.type.starts_with("int") ? dice.OneOf({"int32", "int64"}) : "float32";
    return AddVariable(
        {dice.OneOf({"feed", "feed", "weight"}), "", dtype, {std::ssize(values)}, {}, values},
        sample);
  };
  Words names;
  if (!source.list) names = {add(attr.values)};
  for (size_t i = 0; source.list && i < attr.values.size(); ++i) {
    names.push_back(add({attr.values[i]}));
  }
  if (in_slot) {
    op->inputs[source.slot] = names;
  } else {
    op->attrs[def.name] = {source.list ? "variable[]" : "variable", names};
  }
}

}  // namespace

void MutateAttribute(Dice& dice, Sample* sample) {
  Sample::Op* op = AnyOp(dice, sample);
  const auto& registry = framework::OpInfoMap::Instance();
  if (op == nullptr || !registry.Has(op->type)) return;
  const framework::OpProto& proto = registry.Get(op->type).proto;
  const auto& defs = dice.OneIn(20) ? proto.unused_attrs : proto.attrs;
  if (defs.empty()) return;
  const AttrDef& def = dice.Among(defs);
  Sample::Attr attr = Present(*op, def);
  switch (dice.Below(30)) {
    case 0:
      op->attrs.erase(def.name);
      return;
    case 1:
      attr.type =
          ToString(static_cast<AttrType>(1 + dice.Below(static_cast<int>(AttrType::kVars))));
      break;
    case 2:
    case 3:
    case 4:
      return MoveToTensors(dice, def, attr, op, sample);
    default:
      MutateValue(dice, def, &attr);
  }
  op->attrs[def.name] = std::move(attr);
}

}  // namespace skiff::fuzz
