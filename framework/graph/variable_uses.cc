#include "skiff/framework/graph/variable_uses.h"

#include "skiff/framework/graph/decode_op.h"
#include "skiff/framework/program/op_variables.h"

namespace skiff::framework {

VariableUses UsesOf(const ProgramDesc& program, const OpDesc& op) {
  VariableUses uses;
  std::set<int> visited;  // A file may give a block to two operators, or to one of its own.
  for (std::vector<const OpDesc*> pending = {&op}; !pending.empty();) {
    const OpDesc& next = *pending.back();
    pending.pop_back();
    const auto note = [&](const std::vector<std::string>& names, std::set<std::string>* set) {
      for (const std::string& name : names) {
        if (&next == &op || program.Block(0).FindVar(name) != nullptr) set->insert(name);
      }
    };
    note(InputNames(next), &uses.reads);
    note(WrittenNames(next), &uses.writes);
    if (OpInfoMap::Instance().Get(next.Type()).control_flow() == nullptr) continue;
    const int block = next.GetAttr("sub_block").Get<BlockRef>().index;
    if (!visited.insert(block).second) continue;
    for (const OpDesc& inner : program.Block(block).AllOps()) pending.push_back(&inner);
  }
  return uses;
}

}  // namespace skiff::framework
