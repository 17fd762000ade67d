// Files of parameters. A tensor is one record, which has no name: a separate file holds one, and a
// combined file holds them all, in the order of their variables' names.
#pragma once

#include <string>
#include <vector>

#include "skiff/framework/io/file.h"
#include "skiff/framework/program/program_desc.h"
#include "skiff/framework/program/scope.h"

namespace skiff::framework {

using ParameterList = std::vector<const VarDesc*>;

// The variables that have a record, in the order of a combined file.
ParameterList ListParameters(const ProgramDesc& program);

// These check each record against its declaration, and that the file ends with the last.
void ReadCombinedParameters(const ParameterList& parameters, ByteReader* reader, Scope* scope);
void ReadSeparateParameters(const ParameterList& parameters, const std::string& folder,
                            Scope* scope);

void WriteCombinedParameters(const ParameterList& parameters, const Scope& scope,
                             AtomicFileWriter* writer);

}  // namespace skiff::framework
