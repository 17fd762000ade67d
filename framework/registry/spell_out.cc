#include "skiff/framework/registry/spell_out.h"

namespace skiff::framework {

void SpellOut(const AttrDef& def, OpDesc* op) {
  if (!op->HasAttr(def.name)) {
    if (def.default_value.empty()) return;
    op->SetAttr(def.name, def.default_value);
  }
  const Attribute& value = op->GetAttr(def.name);
  if (value.type() != AttrType::kEnum) return;
  for (const auto& [name, number] : def.enumerators) {
    if (number == *static_cast<const int*>(value.data())) return op->SetAttr(def.name, name);
  }
}

}  // namespace skiff::framework
