#include "skiff/framework/io/paddle2/spelling.h"

#include <algorithm>

#include "skiff/framework/registry/attr_lookup.h"
#include "skiff/framework/registry/spell_out.h"

namespace skiff::framework {
namespace {

const AttrDef::TensorSource* FindSource(const AttrDef& def, bool list) {
  const auto found = std::ranges::find(def.tensor_sources, list, &AttrDef::TensorSource::list);
  return found == def.tensor_sources.end() ? nullptr : &*found;
}

// Appends a tensor for each element of `name`.
void AppendElements(const std::string& name, OpRewriter* op, std::vector<std::string>* elements) {
  constexpr int64_t kLongestList = 1024;
  const std::string list = op->Flatten(name);
  VarDesc like = op->Var(list);
  const int64_t length = like.GetShape()[0];
  if (length < 0 || length > kLongestList) op->Refuse("way to take a list of unknown length here");
  if (length == 1) return elements->push_back(list);
  like.SetShape({1});
  for (int64_t i = 0; i < length; ++i) {
    const AttributeMap window = {
        {"axes", phi::IntArray{0}}, {"starts", phi::IntArray{i}}, {"ends", phi::IntArray{i + 1}}};
    elements->push_back(op->Emit("slice", {{"Input", {list}}}, window, &like));
  }
}

void MoveToSlot(const AttrDef& def, OpRewriter* op) {
  const std::vector<std::string> names = VariablesOf(op->desc().GetAttr(def.name));
  PADDLE_ENFORCE(!names.empty(), errors::InvalidArgument("%s names no variable", def.name));
  const AttrDef::TensorSource* whole = FindSource(def, false);
  const AttrDef::TensorSource* by_element = FindSource(def, true);
  const bool are_elements = std::ranges::all_of(
      names, [op](const std::string& name) { return op->Var(name).GetShape().Product() == 1; });
  if (whole != nullptr && (by_element == nullptr || names.size() == 1 || !are_elements)) {
    const bool mixed = std::ranges::any_of(names, [&](const std::string& name) {
      return op->DataTypeOf(name) != op->DataTypeOf(names[0]);
    });
    const phi::DataType dtype = mixed ? phi::DataType::INT64 : op->DataTypeOf(names[0]);
    return op->desc().SetInput(whole->slot, {op->TakeAttrAsTensor(def.name, dtype)});
  }
  std::vector<std::string> elements;
  for (const std::string& name : names) AppendElements(name, op, &elements);
  op->desc().SetInput(by_element->slot, elements);
}

// Paddle insists on a value though a slot overrides it, and counts the elements of a list.
Attribute Placeholder(const AttrDef& def, const OpDesc& op) {
  const AttrDef::TensorSource* by_element = FindSource(def, true);
  if (by_element != nullptr) return phi::IntArray(op.Input(by_element->slot).size(), -1);
  if (!def.default_value.empty()) return def.default_value;
  return IsList(def.type) ? Attribute(phi::IntArray()) : Attribute(0);
}

// Paddle takes tensors of rank 0 and 1 in an attribute.
void FlattenVariables(const std::string& attribute, OpRewriter* op) {
  const Attribute computed = op->desc().GetAttr(attribute);
  std::vector<VarRef> flat;
  for (const std::string& name : VariablesOf(computed)) {
    flat.push_back({op->Var(name).GetShape().size() > 1 ? op->Flatten(name) : name});
  }
  op->desc().SetAttr(attribute, flat.size() == 1 ? Attribute(flat[0]) : Attribute(flat));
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
    // An enum's value may have several names, and the default of one rank is not another's.
    if (op->HasAttr(def.name) || def.type != AttrType::kEnum) SpellOut(def, op);
  }
}

void MoveComputedAttrsToSlots(const OpProto& proto, const FileTypes& file_types, OpRewriter* op) {
  for (const AttrDef& def : proto.attrs) {
    if (!op->IsComputed(def.name)) continue;
    const auto chosen = file_types.find(def.name);
    if (def.tensor_sources.empty() ||
        (chosen != file_types.end() && chosen->second == AttrType::kVar)) {
      FlattenVariables(def.name, op);
      continue;
    }
    if (!HasFilledSlot(def, op->desc())) MoveToSlot(def, op);
    op->desc().SetAttr(def.name, Placeholder(def, op->desc()));
  }
}

void NarrowAttrs(const OpProto& proto, const FileTypes& file_types, OpRewriter* op) {
  const AttributeMap attrs = op->desc().Attrs();
  for (const auto& [name, value] : attrs) {
    if (op->IsComputed(name)) continue;
    const AttrDef* def = FindAttr(proto, name);
    const auto chosen = file_types.find(name);
    try {
      if (chosen != file_types.end()) {
        op->desc().SetAttr(name, value.ConvertTo(chosen->second));
      } else if (def != nullptr) {
        if (def->type == AttrType::kScalar && !HasFilledSlot(*def, op->desc()))
          KeepIntegerExact(*def, op);
        op->desc().SetAttr(name, value.ConvertTo(FileType(def->type)));
      }
    } catch (phi::EnforceNotMet& error) {
      error.AddContext("in attribute " + name);
      throw;
    }
  }
}

void AddMissingOutputs(const OpProto& proto, OpRewriter* op) {
  OpDesc& desc = op->desc();
  for (const auto* slots : {&proto.outputs, &proto.unused_outputs}) {
    for (const SlotDef& slot : *slots) {
      if (slot.duplicable || desc.Outputs().contains(slot.name)) continue;
      // State, such as Mean, must be its own output, MeanOut.
      const std::string_view name = slot.name;
      const auto& state = desc.Input(name.ends_with("Out") ? name.substr(0, name.size() - 3) : "");
      desc.SetOutput(slot.name, state.empty() ? std::vector{op->NewVariable(VarDesc(""))} : state);
    }
  }
}

}  // namespace skiff::framework
