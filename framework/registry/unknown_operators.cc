#include "skiff/framework/registry/unknown_operators.h"

#include <set>

#include "skiff/framework/registry/op_info.h"

namespace skiff::framework {

std::vector<std::string> UnknownOperators(const ProgramDesc& program) {
  const OpInfoMap& registry = OpInfoMap::Instance();
  std::set<std::string> unknown;
  for (int block = 0; block < program.Size(); ++block) {
    for (const OpDesc& op : program.Block(block).AllOps()) {
      if (!registry.Has(op.Type())) unknown.insert(op.Type());
    }
  }
  return {unknown.begin(), unknown.end()};
}

void CheckOperatorsAreKnown(const ProgramDesc& program) {
  const std::vector<std::string> unknown = UnknownOperators(program);
  PADDLE_ENFORCE(unknown.empty(),
                 errors::Unimplemented("the model uses operators that are not registered: %s. A "
                                       "custom operator needs a plug-in, loaded with --plugin FILE "
                                       "or phi::LoadPlugin",
                                       unknown));
}

}  // namespace skiff::framework
