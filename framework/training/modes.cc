#include "skiff/framework/training/modes.h"

#include <algorithm>

#include "skiff/framework/graph/variable_uses.h"
#include "skiff/framework/program/op_variables.h"
#include "skiff/framework/registry/attr_lookup.h"
#include "skiff/framework/registry/op_info.h"

namespace skiff::framework {
namespace {

using Names = std::vector<std::string>;

const OpProto& ProtoOf(const OpDesc& op) { return OpInfoMap::Instance().Get(op.Type()).proto; }

void SetWhereDeclared(const char* attribute, bool value, ProgramDesc* program) {
  for (int id = 0; id < program->Size(); ++id) {
    for (OpDesc& op : *program->MutableBlock(id)->MutableOps()) {
      if (FindAttr(ProtoOf(op), attribute) != nullptr) op.SetAttr(attribute, value);
    }
  }
}

void RemoveUnnamedVariables(ProgramDesc* program) {
  std::set<std::string> named;
  for (int id = 0; id < program->Size(); ++id) {
    for (const OpDesc& op : program->Block(id).AllOps()) {
      for (const Names& names : {InputNames(op), OutputNames(op)})
        named.insert(names.begin(), names.end());
    }
  }
  BlockDesc* block = program->MutableBlock(0);
  for (const auto& [name, var] : std::map(block->AllVars())) {
    if (!named.contains(name)) block->RemoveVar(name);
  }
}

}  // namespace

void SwitchToTraining(const std::set<std::string>& frozen, ProgramDesc* program) {
  for (OpDesc& op : *program->MutableBlock(0)->MutableOps()) {
    const std::vector<SlotDef>& outputs = ProtoOf(op).outputs;
    const bool is_in_test_mode =
        std::ranges::count(outputs, "is_test", &SlotDef::dropped_if) != 0 &&
        op.HasAttr("is_test") && op.GetAttr("is_test").As<bool>();
    const auto is_frozen = [&](const std::string& name) { return frozen.contains(name); };
    if (!is_in_test_mode || std::ranges::any_of(op.Input("Scale"), is_frozen)) continue;
    op.SetAttr("is_test", false);
    op.RemoveAttr("use_global_stats");
    // Paddle 3's files give the new running statistics, such as MeanOut, to variables of their own.
    for (const SlotDef& slot : outputs) {
      if (slot.dropped_if.empty() || !slot.name.ends_with("Out")) continue;
      op.SetOutput(slot.name, op.Input(slot.name.substr(0, slot.name.size() - 3)));
    }
  }
}

ProgramDesc PruneForInference(const ProgramDesc& program, const std::vector<VarDesc>& inputs,
                              const Names& outputs) {
  ProgramDesc pruned = program;
  SetWhereDeclared("is_test", true, &pruned);
  SetWhereDeclared("trainable_statistics", false, &pruned);
  std::set<std::string> needed(outputs.begin(), outputs.end());
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  std::deque<OpDesc>& ops = *pruned.MutableBlock(0)->MutableOps();
  std::deque<OpDesc> kept;
  for (auto op = ops.rbegin(); op != ops.rend(); ++op) {
    if (IsFeedOrFetch(*op)) continue;
    VariableUses uses = UsesOf(pruned, *op);
    if (std::ranges::none_of(uses.writes, is_needed)) continue;
    needed.merge(uses.reads);
    kept.push_front(*op);
  }
  ops = std::move(kept);
  for (const VarDesc& input : inputs) {
    if (is_needed(input.Name())) pruned.AddFeedTarget(input.Name());
  }
  for (const std::string& name : outputs) {
    pruned.AddFetchTarget(Declaration(program, name).Name());
  }
  RemoveUnnamedVariables(&pruned);
  return pruned;
}

}  // namespace skiff::framework
