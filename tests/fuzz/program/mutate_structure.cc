#include <algorithm>

#include "skiff/framework/registry/op_info.h"
#include "tests/fuzz/program/mutations.h"

namespace skiff::fuzz {
namespace {

using framework::OpInfoMap;
using framework::OpProto;
using Op = Sample::Op;
using Variable = Sample::Variable;

Variable Declaration(const std::string& name, Sample* sample) {
  for (const Variable* variable : AllVariables(sample)) {
    if (variable->name == name) return *variable;
  }
  return {"var", name, "float32"};
}

std::string AnyName(Dice& dice, Sample* sample) {
  const std::vector<Variable*> all = AllVariables(sample);
  return all.empty() || dice.OneIn(20) ? dice.OneOf({"@EMPTY@", "undeclared", "feed", "fetch"})
                                       : dice.Among(all)->name;
}

// Its elements and sizes are free to differ from those of an operator's result.
std::string AddTensorLike(Dice& dice, const std::string& name, Sample* sample) {
  Variable tensor = Declaration(name, sample);
  tensor.role = dice.OneOf({"feed", "feed", "weight"});
  tensor.type = "dense";
  if (tensor.dtype == "none") tensor.dtype = "float32";
  std::ranges::replace(tensor.dims, -1, 2);
  return AddVariable(tensor, sample);
}

std::string AddResultLike(const std::string& name, Sample* sample) {
  const Variable like = Declaration(name, sample);
  return AddVariable({"var", "", like.dtype, like.dims}, sample);
}

// Null if it has none.
std::string* AnyArgument(Dice& dice, Sample::Slots* slots) {
  if (slots->empty()) return nullptr;
  Words& names = dice.Among(*slots).second;
  return names.empty() ? nullptr : &dice.Among(names);
}

void MutateSlots(Dice& dice, const OpProto& proto, Op* op, Sample* sample) {
  const bool is_input = !dice.OneIn(3);
  Sample::Slots& slots = is_input ? op->inputs : op->outputs;
  const auto& defs = is_input ? proto.inputs : proto.outputs;
  const auto fresh = [&](const std::string& like) {
    if (is_input) return AddTensorLike(dice, like, sample);
    return sample->fetches.emplace_back(AddResultLike(like, sample));
  };
  std::string* argument = AnyArgument(dice, &slots);
  const int choice = dice.Below(8);
  if (argument == nullptr || choice < 2) {
    if (!defs.empty()) slots[dice.Among(defs).name] = {fresh(AnyName(dice, sample))};
  } else if (choice == 2) {
    const auto& [slot, names] = dice.Among(slots);
    for (const std::string& name : names) {
      if (!is_input) std::erase(sample->fetches, name);
    }
    slots.erase(std::string(slot));
  } else if (choice == 3) {
    const std::string extra = fresh(*argument);
    dice.Rearrange(&dice.Among(slots).second, extra);
  } else if (choice < 6 && is_input) {
    *argument = fresh(*argument);
  } else {
    const std::string old = std::exchange(*argument, AnyName(dice, sample));
    if (!is_input) std::ranges::replace(sample->fetches, old, *argument);
  }
}

// Mostly to an operator that has the slots that this one fills.
void ChangeType(Dice& dice, Op* op) {
  const bool any = dice.OneIn(10);
  std::vector<const std::string*> types;
  for (const auto& [type, info] : OpInfoMap::Instance().map()) {
    const OpProto& proto = info.proto;
    const auto is_filled = [](const Sample::Slots& slots) {
      return [&](const framework::SlotDef& def) {
        return def.dispensable || slots.contains(def.name);
      };
    };
    const auto is_known = [&](const auto& slot) {
      return framework::IndexByName(proto.inputs, slot.first) >= 0;
    };
    if (any || (std::ranges::all_of(op->inputs, is_known) &&
                std::ranges::all_of(proto.inputs, is_filled(op->inputs)) &&
                std::ranges::all_of(proto.outputs, is_filled(op->outputs)))) {
      types.push_back(&type);
    }
  }
  if (!types.empty()) op->type = *dice.Among(types);
}

// An operator that runs `ops` in a new block: once, twice, never, or for ever.
Op InNewBlock(Dice& dice, int parent, std::vector<Op> ops, Sample* sample) {
  const std::string condition = AddVariable(
      {dice.OneOf({"feed", "weight"}), "", "bool", {1}, {}, {dice.OneIn(5) ? "0" : "1"}}, sample);
  Op owner{"conditional_block", {{"Cond", {condition}}}};
  owner.attrs["is_scalar_condition"] = {"bool", {"1"}};
  if (dice.OneIn(3)) {
    owner = {"while", {{"Condition", {condition}}}};
    const std::string again = AddVariable({"feed", "", "bool", {1}, {}, {"1"}}, sample);
    ops.push_back({"assign", {{"X", {again}}}, {{"Out", {condition}}}});
    ops.push_back({"logical_not", {{"X", {again}}}, {{"Out", {again}}}});
  }
  owner.attrs["sub_block"] = {"block", {std::to_string(sample->blocks.size())}};
  sample->blocks.push_back({parent, {}, std::move(ops)});
  return owner;
}

// The value reaches its reader by a way that puts it in the arena, or hides its rank or its dtype.
std::vector<Op> Detour(Dice& dice, int block, const std::string& from, const std::string& to,
                       Sample* sample) {
  const Op assign{"assign", {{"X", {from}}}, {{"Out", {to}}}};
  const auto zero = [&] { return AddVariable({"feed", "", "int32", {1}, {}, {"0"}}, sample); };
  switch (dice.Below(5)) {
    case 0:
      return {InNewBlock(dice, block, {assign}, sample)};
    case 1: {
      const std::string other = AnyName(dice, sample);
      return {{"select_input", {{"X", {from, other}}, {"Mask", {zero()}}}, {{"Out", {to}}}}};
    }
    case 2: {
      const std::string position = zero();
      const std::string array = AddVariable(
          {.role = "var", .name = "", .dtype = Declaration(from, sample).dtype, .type = "array"},
          sample);
      return {{"write_to_array", {{"X", {from}}, {"I", {position}}}, {{"Out", {array}}}},
              {"read_from_array", {{"X", {array}}, {"I", {position}}}, {{"Out", {to}}}}};
    }
    default:
      return {{"concat", {{"X", {from}}}, {{"Out", {to}}}, {{"axis", {"int", {"0"}}}}}};
  }
}

void MutateOrder(Dice& dice, Sample* sample) {
  const int id = dice.Below(sample->blocks.size());
  std::vector<Op> ops = sample->blocks[id].ops;  // A copy, since blocks may be added.
  if (ops.empty()) return;
  const auto op = ops.begin() + dice.Below(ops.size());
  const int choice = dice.Below(10);
  if (choice < 2) {
    dice.Rearrange(&ops, Op(*op));
  } else if (choice < 3) {
    *op = InNewBlock(dice, id, {*op}, sample);
  } else if (choice < 5) {
    for (const auto& [slot, names] : op->outputs) {
      for (const std::string& name : names) std::erase(sample->fetches, name);
    }
    ops.erase(op);
  } else if (std::string* input = AnyArgument(dice, &op->inputs)) {
    const std::string from = std::exchange(*input, AddResultLike(*input, sample));
    const std::vector<Op> detour = Detour(dice, id, from, *input, sample);
    ops.insert(op, detour.begin(), detour.end());
  }
  sample->blocks[id].ops = std::move(ops);
}

void MutateBlocks(Dice& dice, Sample* sample) {
  Sample::Block& block = dice.Among(sample->blocks);
  if (block.variables.empty() || dice.OneIn(5)) {
    block.parent = dice.Below(sample->blocks.size() + 1) - 1;
    return;
  }
  const auto variable = block.variables.begin() + dice.Below(block.variables.size());
  Variable copy = *variable;
  if (dice.OneIn(2)) block.variables.erase(variable);
  dice.Among(sample->blocks).variables.push_back(std::move(copy));
}

template <typename Rename>
void RenameAll(const Rename& rename, Sample* sample) {
  for (Sample::Block& block : sample->blocks) {
    for (Variable& variable : block.variables) rename(variable.name);
    for (Op& op : block.ops) {
      for (auto& [slot, names] : op.inputs) std::ranges::for_each(names, rename);
      for (auto& [slot, names] : op.outputs) std::ranges::for_each(names, rename);
      for (auto& [name, attr] : op.attrs) {
        if (attr.type.starts_with("variable")) std::ranges::for_each(attr.values, rename);
      }
    }
  }
  std::ranges::for_each(sample->fetches, rename);
}

// Makes `other` read `result` for its first feed, and gives its other tensors the sizes to match.
void Connect(const Variable& result, Sample* other) {
  std::vector<Variable>& variables = other->blocks[0].variables;
  const auto found = std::ranges::find(variables, "feed", &Variable::role);
  if (found == variables.end()) return;
  const Variable feed = std::move(*found);
  variables.erase(found);
  for (size_t i = 0; feed.dims.size() == result.dims.size() && i < feed.dims.size(); ++i) {
    if (result.dims[i] >= 0) ReplaceSize(feed.dims[i], result.dims[i], other);
  }
  RenameAll([&](std::string& name) { name = name == feed.name ? result.name : name; }, other);
}

}  // namespace

Op* AnyOp(Dice& dice, Sample* sample) {
  std::vector<Op*> ops;
  for (Sample::Block& block : sample->blocks) {
    for (Op& op : block.ops) ops.push_back(&op);
  }
  return ops.empty() ? nullptr : dice.Among(ops);
}

void MutateStructure(Dice& dice, Sample* sample) {
  Op* op = AnyOp(dice, sample);
  const int choice = dice.Below(20);
  if (choice < 1) return MutateBlocks(dice, sample);
  if (choice < 3) return dice.Rearrange(&sample->fetches, AnyName(dice, sample));
  if (choice < 9 || op == nullptr) return MutateOrder(dice, sample);
  if (choice < 11 || !OpInfoMap::Instance().Has(op->type)) return ChangeType(dice, op);
  MutateSlots(dice, OpInfoMap::Instance().Get(op->type).proto, op, sample);
}

void Splice(Dice& dice, Sample other, Sample* sample) {
  if (sample->fetches.empty()) return;
  const std::string prefix(1, static_cast<char>('A' + dice.Below(26)));
  RenameAll([&](std::string& name) { name = name[0] == '@' ? name : prefix + name; }, &other);
  const std::string result = dice.Among(sample->fetches);
  Connect(Declaration(result, sample), &other);
  if (!dice.OneIn(4)) std::erase(sample->fetches, result);

  const int64_t shift = std::ssize(sample->blocks) - 1;
  for (Sample::Block& block : other.blocks) {
    if (block.parent > 0) block.parent = static_cast<int>(block.parent + shift);
    for (Op& op : block.ops) {
      const auto body = op.attrs.find("sub_block");
      if (body == op.attrs.end()) continue;
      for (std::string& id : body->second.values) id = std::to_string(ToInteger(id) % 100 + shift);
    }
  }
  const auto append = [](const auto& from, auto* to) {
    to->insert(to->end(), from.begin(), from.end());
  };
  append(other.blocks[0].variables, &sample->blocks[0].variables);
  append(other.blocks[0].ops, &sample->blocks[0].ops);
  append(other.fetches, &sample->fetches);
  sample->blocks.insert(sample->blocks.end(), other.blocks.begin() + 1, other.blocks.end());
}

}  // namespace skiff::fuzz
