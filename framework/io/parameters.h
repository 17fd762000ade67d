// Files of parameters. A tensor is one record, which has no name: a separate file holds one, and a
// combined file holds them all, in the order of their variables' names.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "skiff/framework/io/file.h"
#include "skiff/framework/program/program_desc.h"
#include "skiff/framework/program/scope.h"

namespace skiff::framework {

using ParameterList = std::vector<const VarDesc*>;
// Whether to read a parameter's elements. If not, it gets its metadata and no memory. An empty
// filter wants them all.
using ParameterFilter = std::function<bool(const std::string& name, const phi::MetaTensor& meta)>;

// The variables that have a record, in the order of a combined file.
ParameterList ListParameters(const ProgramDesc& program);

// Checks each record against its declaration, and that the file ends with the last. A separate file
// is a combined file of one.
void ReadCombinedParameters(const ParameterList& parameters, ByteReader* reader, Scope* scope,
                            const ParameterFilter& wanted = {});

void WriteCombinedParameters(const ParameterList& parameters, const Scope& scope,
                             AtomicFileWriter* writer);

}  // namespace skiff::framework
