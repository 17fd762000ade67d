#include "skiff/framework/graph/decode_op.h"

#include <algorithm>

#include "skiff/framework/registry/attr_lookup.h"

namespace skiff::framework {
namespace {

using Names = std::vector<std::string>;

Attribute Given(const OpDesc& desc, const AttrDef& def) {
  return desc.HasAttr(def.name) ? desc.GetAttr(def.name) : Attribute();
}

// Paddle's name for a place in a slot that nothing fills.
bool IsPlaceholder(const Names& names) { return names.size() == 1 && names[0] == kEmptyVarName; }

const Names& Checked(const SlotDef& slot, const Names& names, const char* kind) {
  static const Names none;
  const Names& present = IsPlaceholder(names) ? none : names;
  PADDLE_ENFORCE(!present.empty() || slot.dispensable,
                 errors::NotFound("%s %s is missing", kind, slot.name));
  PADDLE_ENFORCE(
      present.size() <= 1 || slot.duplicable,
      errors::InvalidArgument("%s %s takes one variable, not %s", kind, slot.name, names));
  return present;
}

bool IsDropped(const OpProto& proto, const SlotDef& output, const OpDesc& desc) {
  if (output.dropped_if.empty()) return false;
  const AttrDef& flag = *FindAttr(proto, output.dropped_if);  // Registration has checked it.
  return flag.Decode(Given(desc, flag)).As<bool>();
}

// The variables that override an attribute, if any do.
Names TensorNames(const AttrDef& def, const OpDesc& desc) {
  for (const AttrDef::TensorSource& source : def.tensor_sources) {
    if (!desc.Input(source.slot).empty()) return desc.Input(source.slot);
  }
  return VariablesOf(Given(desc, def));
}

// Ignoring an input that the program supplies would give a wrong answer in silence.
void RefuseUnknownInputs(const OpProto& proto, const OpDesc& desc) {
  for (const auto& [slot, names] : desc.Inputs()) {
    bool known = names.empty() || IndexByName(proto.inputs, slot) >= 0 ||
                 IndexByName(proto.unused_inputs, slot) >= 0;
    for (const auto* attrs : {&proto.attrs, &proto.unused_attrs}) {
      for (const AttrDef& attr : *attrs) {
        known =
            known || std::ranges::count(attr.tensor_sources, slot, &AttrDef::TensorSource::slot);
      }
    }
    PADDLE_ENFORCE(known, errors::Unimplemented("operator %s has no input %s", proto.type, slot));
  }
}

Node DecodeCurrent(const OpInfo& info, const OpDesc& desc, const NameResolver& names) {
  const OpProto& proto = info.proto;
  RefuseUnknownInputs(proto, desc);
  Node node(info);
  node.host_only =
      desc.HasAttr("op_device") && desc.GetAttr("op_device").As<std::string>() == "cpu";
  for (size_t i = 0; i < proto.inputs.size(); ++i) {
    const SlotDef& slot = proto.inputs[i];
    for (const std::string& name : Checked(slot, desc.Input(slot.name), "input")) {
      node.inputs[i].push_back(names.read(name, slot));
    }
  }
  for (size_t i = 0; i < proto.attrs.size(); ++i) {
    const AttrDef& def = proto.attrs[i];
    for (const std::string& name : TensorNames(def, desc)) {
      Value* tensor = node.attr_tensors[i].emplace_back(names.read(name, SlotDef()));
      PADDLE_ENFORCE(tensor->is_dense() && info.with_kernel(),
                     errors::InvalidArgument("attribute %s cannot come from %s", def.name, name));
    }
    node.attrs[i] = node.attr_tensors[i].empty() ? def.Decode(Given(desc, def)) : def.default_value;
  }
  for (const AttrDef& def : proto.unused_attrs) {
    if (def.only_default) def.Decode(Given(desc, def));
  }
  for (size_t i = 0; i < proto.outputs.size(); ++i) {
    const SlotDef& slot = proto.outputs[i];
    if (IsDropped(proto, slot, desc)) continue;
    for (const std::string& name : Checked(slot, desc.Output(slot.name), "output")) {
      node.outputs[i].push_back(names.write(name));
    }
  }
  return node;
}

template <typename Action>
auto WithCurrentSpelling(const OpInfo& info, const OpDesc& desc, const Action& action) {
  if (info.proto.upgrade == nullptr) return action(desc);
  OpDesc upgraded = desc;
  info.proto.upgrade(&upgraded);
  return action(upgraded);
}

}  // namespace

Node DecodeOp(const OpDesc& desc, const NameResolver& names) {
  const OpInfo& info = OpInfoMap::Instance().Get(desc.Type());
  return WithCurrentSpelling(
      info, desc, [&](const OpDesc& current) { return DecodeCurrent(info, current, names); });
}

Names WrittenNames(const OpDesc& desc) {
  const OpInfo& info = OpInfoMap::Instance().Get(desc.Type());
  return WithCurrentSpelling(info, desc, [&](const OpDesc& current) {
    Names written;
    for (const SlotDef& slot : info.proto.outputs) {
      const Names& names = current.Output(slot.name);
      if (IsDropped(info.proto, slot, current) || IsPlaceholder(names)) continue;
      written.insert(written.end(), names.begin(), names.end());
    }
    return written;
  });
}

Names AttributeVariables(const OpDesc& desc) {
  const OpInfo& info = OpInfoMap::Instance().Get(desc.Type());
  return WithCurrentSpelling(info, desc, [&](const OpDesc& current) {
    Names all;
    for (const AttrDef& def : info.proto.attrs) {
      const Names names = TensorNames(def, current);
      all.insert(all.end(), names.begin(), names.end());
    }
    return all;
  });
}

phi::MetaTensor DeclaredMeta(const VarDesc& var) {
  const VarType type = var.GetType();
  PADDLE_ENFORCE(type == VarType::DENSE_TENSOR || type == VarType::SELECTED_ROWS ||
                     type == VarType::TENSOR_ARRAY,
                 errors::InvalidArgument("variable %s is not a tensor", var.Name()));
  phi::MetaTensor meta(type == VarType::DENSE_TENSOR    ? phi::TensorType::kDense
                       : type == VarType::SELECTED_ROWS ? phi::TensorType::kSelectedRows
                                                        : phi::TensorType::kTensorArray);
  meta.set_dtype(var.GetDataType());
  // Declared sizes are only hints.
  meta.set_dims(phi::DDim::Filled(var.GetShape().size(), phi::kUnknownDim));
  return meta;
}

}  // namespace skiff::framework
