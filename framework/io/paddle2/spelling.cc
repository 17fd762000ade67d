#include "skiff/framework/io/paddle2/spelling.h"

#include <algorithm>

#include "skiff/framework/io/attr_lookup.h"

namespace skiff::framework {
namespace {

const AttrDef::TensorSource* FindSource(const AttrDef& def, bool list) {
  const auto found = std::ranges::find(def.tensor_sources, list, &AttrDef::TensorSource::list);
  return found == def.tensor_sources.end() ? nullptr : &*found;
}

// One tensor for each element.
std::vector<std::string> Elements(const Attribute& computed, OpRewriter* op) {
  std::vector<std::string> elements;
  if (computed.type() == AttrType::kVars) {
    for (const VarRef& element : computed.Get<std::vector<VarRef>>()) {
      elements.push_back(op->Flatten(element.name));
    }
    return elements;
  }
  constexpr int64_t kLongestList = 1024;
  const std::string list = op->Flatten(computed.Get<VarRef>().name);
  const int64_t length = op->Var(list).GetShape()[0];
  if (length < 0 || length > kLongestList) op->Refuse("way to take a list of unknown length here");
  if (length == 1) return {list};
  VarDesc like = op->Var(list);
  like.SetShape({1});
  for (int64_t i = 0; i < length; ++i) {
    const AttributeMap window = {
        {"axes", phi::IntArray{0}}, {"starts", phi::IntArray{i}}, {"ends", phi::IntArray{i + 1}}};
    elements.push_back(op->Emit("slice", {{"Input", {list}}}, window, &like));
  }
  return elements;
}

void MoveToSlot(const AttrDef& def, OpRewriter* op) {
  OpDesc& desc = op->desc();
  const Attribute computed = desc.GetAttr(def.name);
  const AttrDef::TensorSource* whole = FindSource(def, false);
  const AttrDef::TensorSource* by_element = FindSource(def, true);
  if (by_element != nullptr && (whole == nullptr || computed.type() == AttrType::kVars)) {
    desc.SetInput(by_element->slot, Elements(computed, op));
  } else {
    const VarRef first = computed.type() == AttrType::kVar
                             ? computed.Get<VarRef>()
                             : computed.Get<std::vector<VarRef>>().at(0);
    desc.SetInput(whole->slot, {op->TakeAttrAsTensor(def.name, op->DataTypeOf(first.name))});
  }
}

bool HasFilledSlot(const AttrDef& def, const OpDesc& op) {
  return std::ranges::any_of(def.tensor_sources,
                             [&](const auto& source) { return !op.Input(source.slot).empty(); });
}

// The declared type if Paddle has it, and the nearest 32-bit type if not.
AttrType FileType(AttrType type) {
  switch (type) {
    case AttrType::kLong:
      return AttrType::kInt;
    case AttrType::kLongs:
      return AttrType::kInts;
    case AttrType::kScalar:
    case AttrType::kDouble:
      return AttrType::kFloat;
    case AttrType::kScalars:
    case AttrType::kDoubles:
      return AttrType::kFloats;
    case AttrType::kEnum:
      return AttrType::kString;
    default:
      return type;
  }
}

// Rounding to float32 is within the error of float arithmetic, but would change a large integer.
void KeepIntegerExact(const AttrDef& def, OpRewriter* op) {
  const auto value = op->Attr<phi::Scalar>(def.name);
  const auto& outputs = op->desc().Output("Out");
  if (outputs.empty() || !phi::IsInteger(op->DataTypeOf(outputs[0]))) return;
  if (phi::Scalar(value.to<float>()).to<int64_t>() == value.to<int64_t>()) return;
  const AttrDef::TensorSource* source = FindSource(def, false);
  if (source == nullptr) op->Refuse(phi::Format("way to hold %s = %s exactly", def.name, value));
  op->desc().SetInput(source->slot, {op->Constant({value}, op->DataTypeOf(outputs[0]))});
}

}  // namespace

void AddDefaults(const OpProto& proto, OpDesc* op) {
  if (proto.upgrade != nullptr) {
    // Only attributes: the slots that an upgrade adds are Skiff's own.
    OpDesc upgraded = *op;
    proto.upgrade(&upgraded);
    *op = OpDesc(op->Type(), op->Inputs(), op->Outputs(), upgraded.Attrs());
  }
  for (const AttrDef& def : proto.attrs) {
    if (!op->HasAttr(def.name)) {
      // An enum's value may have several names, and the default of one rank is not another's.
      const bool fill = !def.default_value.empty() && def.type != AttrType::kEnum;
      if (fill) op->SetAttr(def.name, def.default_value);
    } else if (op->GetAttr(def.name).type() == AttrType::kEnum) {
      const std::string quoted = def.Print(op->GetAttr(def.name));
      op->SetAttr(def.name, quoted.substr(1, quoted.size() - 2));
    }
  }
}

void MoveComputedAttrsToSlots(const OpProto& proto, const FileTypes& file_types, OpRewriter* op) {
  for (const AttrDef& def : proto.attrs) {
    if (def.tensor_sources.empty() || !op->IsComputed(def.name)) continue;
    if (file_types.contains(def.name) && file_types.at(def.name) == AttrType::kVar) continue;
    if (!HasFilledSlot(def, op->desc())) MoveToSlot(def, op);
    // Paddle may insist on a value, though the slot overrides it.
    const Attribute blank = IsList(def.type) ? Attribute(phi::IntArray()) : Attribute(0);
    op->desc().SetAttr(def.name, def.default_value.empty() ? blank : def.default_value);
  }
}

void NarrowAttrs(const OpProto& proto, const FileTypes& file_types, OpRewriter* op) {
  const AttributeMap attrs = op->desc().Attrs();
  for (const auto& [name, value] : attrs) {
    if (op->IsComputed(name)) continue;
    const AttrDef* def = FindAttr(proto, name);
    const auto chosen = file_types.find(name);
    if (chosen == file_types.end() && def != nullptr && def->type == AttrType::kScalar &&
        !HasFilledSlot(*def, op->desc())) {
      KeepIntegerExact(*def, op);
    }
    try {
      const AttrType usual = FileType(def != nullptr ? def->type : value.type());
      op->desc().SetAttr(name,
                         value.ConvertTo(chosen != file_types.end() ? chosen->second : usual));
    } catch (phi::EnforceNotMet& error) {
      if (def == nullptr) continue;  // It is Paddle's alone, and has the type that Paddle gave it.
      error.AddContext("in attribute " + name);
      throw;
    }
  }
}

void AddMissingOutputs(const OpProto& proto, OpRewriter* op) {
  OpDesc& desc = op->desc();
  for (const auto* slots : {&proto.outputs, &proto.unused_outputs}) {
    for (const SlotDef& slot : *slots) {
      if (slot.duplicable || !desc.Output(slot.name).empty()) continue;
      // State, such as Mean, must be its own output, MeanOut.
      const std::string_view name = slot.name;
      const auto& state = desc.Input(name.ends_with("Out") ? name.substr(0, name.size() - 3) : "");
      desc.SetOutput(slot.name, state.empty() ? std::vector{op->NewVariable(VarDesc(""))} : state);
    }
  }
}

}  // namespace skiff::framework
