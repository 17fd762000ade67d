// What both directions of translation ask about an attribute.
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

constexpr bool IsList(AttrType type) {
  return type >= AttrType::kBools && type <= AttrType::kStrings;
}

}  // namespace skiff::framework
