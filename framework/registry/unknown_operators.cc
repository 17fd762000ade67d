#include "skiff/framework/registry/unknown_operators.h"

#include <algorithm>
#include <set>

#include "skiff/framework/registry/op_info.h"

namespace skiff::framework {
namespace {

// Paddle's operators that reach files, the network or Python. Skiff has none, by design.
constexpr std::string_view kReachOutside[] = {"load",
                                              "load_combine",
                                              "save",
                                              "save_combine",
                                              "read_file",
                                              "create_ctr_reader",
                                              "open_files",
                                              "py_func",
                                              "pylayer",
                                              "send",
                                              "recv",
                                              "recv_save",
                                              "listen_and_serv",
                                              "checkpoint_notify"};

}  // namespace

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
  const auto outside = std::ranges::find_first_of(unknown, kReachOutside);
  PADDLE_ENFORCE(outside == unknown.end(),
                 errors::Unimplemented("the model uses the operator %s. Skiff never lets a model "
                                       "read or write files, use the network or call Python",
                                       *outside));
  PADDLE_ENFORCE(unknown.empty(),
                 errors::Unimplemented("the model uses operators that are not registered: %s. A "
                                       "custom operator needs a plug-in, loaded with --plugin FILE "
                                       "or phi::LoadPlugin",
                                       unknown));
}

}  // namespace skiff::framework
