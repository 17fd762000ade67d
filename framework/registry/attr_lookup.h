// What the code that reads or writes an OpDesc asks about an attribute.
#pragma once

#include "skiff/framework/registry/op_proto.h"

namespace skiff::framework {

// Used or not. Null if the maker does not declare it.
inline const AttrDef* FindAttr(const OpProto& proto, std::string_view name) {
  for (const auto* attrs : {&proto.attrs, &proto.unused_attrs}) {
    if (const int index = IndexByName(*attrs, name); index >= 0) return &(*attrs)[index];
  }
  return nullptr;
}

// The variables that stand in for the value. None if it is a plain value.
inline std::vector<std::string> VariablesOf(const Attribute& attribute) {
  std::vector<std::string> names;
  if (attribute.type() == AttrType::kVar) names.push_back(attribute.Get<VarRef>().name);
  if (attribute.type() == AttrType::kVars) {
    for (const VarRef& element : attribute.Get<std::vector<VarRef>>())
      names.push_back(element.name);
  }
  return names;
}

}  // namespace skiff::framework
