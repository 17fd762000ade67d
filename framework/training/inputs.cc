#include "skiff/framework/training/inputs.h"

#include "skiff/framework/graph/variable_uses.h"
#include "skiff/framework/program/op_variables.h"
#include "skiff/framework/registry/op_info.h"
#include "skiff/framework/registry/unknown_operators.h"

namespace skiff::framework {

std::vector<VarDesc> InputsOf(const ProgramDesc& program) {
  CheckOperatorsAreKnown(program);
  std::vector<VarDesc> inputs;
  for (const std::string& name : program.GetFeedTargetNames())
    inputs.push_back(Declaration(program, name));
  if (!inputs.empty()) return inputs;
  std::set<std::string> seen;
  for (const OpDesc& op : program.Block(0).AllOps()) {
    if (IsFeedOrFetch(op)) continue;
    const std::vector<std::string> outputs = OutputNames(op);
    const VariableUses uses = UsesOf(program, op);
    const bool has_block = OpInfoMap::Instance().Get(op.Type()).control_flow() != nullptr;
    for (const std::string& name : uses.reads) {
      const VarDesc* var = program.Block(0).FindVar(name);
      const bool may_be_fed = var != nullptr && !var->Persistable() &&
                              var->GetType() == VarType::DENSE_TENSOR &&
                              !(has_block && uses.writes.contains(name));
      if (may_be_fed && seen.insert(name).second) inputs.push_back(*var);
    }
    seen.insert(uses.writes.begin(), uses.writes.end());
    seen.insert(outputs.begin(), outputs.end());
  }
  return inputs;
}

}  // namespace skiff::framework
