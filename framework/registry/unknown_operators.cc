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

}  // namespace skiff::framework
