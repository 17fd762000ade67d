#include "skiff/framework/io/pir/signature.h"

#include <algorithm>

#include "skiff/framework/registry/attr_lookup.h"
#include "skiff/framework/registry/op_info.h"

namespace skiff::framework::pir {
namespace {

std::vector<std::string> SlotNames(const std::vector<SlotDef>& used,
                                   const std::vector<SlotDef>& unused) {
  std::vector<std::string> names;
  for (const auto* slots : {&used, &unused}) {
    for (const SlotDef& slot : *slots) names.push_back(slot.name);
  }
  return names;
}

size_t Position(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) - names.begin();
}

// A file says only that an operator works in place. Where it does is read from Paddle's habits.
std::map<size_t, size_t> FindOverwrites(const Signature& signature) {
  const auto& [proto, form, operands, results, none] = signature;
  std::map<size_t, size_t> overwrites;
  // State, such as Mean, is updated through an output such as MeanOut.
  for (size_t operand = 0; operand < operands.size(); ++operand) {
    const size_t result = Position(results, operands[operand] + "Out");
    if (!operands[operand].empty() && result < results.size()) overwrites[result] = operand;
  }
  if (!overwrites.empty() || proto->outputs.size() != 1) return overwrites;

  // A lone result goes to the operand that is not read, or else the first. Where the operands are
  // the maker's own inputs, it may pair the result with another, as for `where`.
  size_t operand = Position(operands, "");
  if (operand == operands.size() && !form->operands)
    operand = Position(operands, proto->outputs[0].overwrites);
  return {{0, operand < operands.size() ? operand : 0}};
}

std::optional<Signature> FindForm(std::string_view name, bool custom) {
  const OpInfoMap& registry = OpInfoMap::Instance();
  if (custom && !registry.Has(name)) return std::nullopt;
  for (const auto& [type, info] : registry.map()) {
    if (custom && type != name) continue;
    for (const PirForm& form : info.proto.pir_forms) {
      if (form.name == name) return Signature{&info.proto, &form};
    }
  }
  // A custom operator has one definition for both formats, so it needs no form.
  static const PirForm plain;
  return custom ? std::optional(Signature{&registry.Get(name).proto, &plain}) : std::nullopt;
}

std::optional<Signature> Resolve(std::string_view name) {
  const bool custom = name.starts_with("3.");
  if (!custom && !name.starts_with("1.")) return std::nullopt;
  const bool in_place = name.ends_with('_');
  name.remove_prefix(2);
  if (in_place) name.remove_suffix(1);

  std::optional<Signature> signature = FindForm(name, custom);
  if (!signature) return std::nullopt;
  const OpProto& proto = *signature->proto;
  const PirForm& form = *signature->form;
  signature->operands = form.operands.value_or(SlotNames(proto.inputs, proto.unused_inputs));
  signature->results = form.results.value_or(SlotNames(proto.outputs, proto.unused_outputs));
  if (in_place) signature->overwrites = FindOverwrites(*signature);
  return signature;
}

}  // namespace

bool Signature::IsAttribute(const std::string& operand) const {
  if (IndexByName(proto->inputs, operand) >= 0) return false;
  if (FindAttr(*proto, operand) != nullptr) return true;
  // A name that only the form's Adjust knows. Paddle's slots start with a capital.
  return IndexByName(proto->unused_inputs, operand) < 0 && operand[0] >= 'a';
}

const Signature* SignatureTable::Find(const std::string& name) {
  const auto [entry, added] = known_.try_emplace(name);
  std::optional<Signature>& signature = entry->second;
  if (added) signature = Resolve(name);
  return signature ? &*signature : nullptr;
}

}  // namespace skiff::framework::pir
