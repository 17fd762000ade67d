#pragma once

#include <string>
#include <vector>

#include "skiff/framework/graph/graph.h"
#include "skiff/framework/program/program_desc.h"
#include "skiff/framework/program/scope.h"

namespace skiff::framework {

struct ImportOptions {
  std::vector<std::string> feeds;
  std::vector<std::string> fetches;  // If empty, the program's fetch targets.
  // Whether persistable variables that the program never writes are taken as they are now. They are
  // then moved out of the scope. The rest become the graph's states.
  bool freeze_weights = false;
  bool may_fetch_selected_rows = false;
};

// Turns a program into single assignment: each write of a variable makes a new value.
void ImportProgram(const ProgramDesc& program, Scope* scope, const ImportOptions& options,
                   Graph* graph);

}  // namespace skiff::framework
