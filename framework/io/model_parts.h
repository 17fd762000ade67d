// The two halves of LoadModel, for a caller that wants only some of the weights.
#pragma once

#include <string>
#include <string_view>

#include "skiff/framework/io/parameters.h"

namespace skiff::framework {

// The paths are those that LoadModel takes.
ProgramDesc LoadProgram(const std::string& path);
Scope LoadParameters(const ProgramDesc& program, const std::string& path,
                     const std::string& params_path, const ParameterFilter& wanted = {});
Scope LoadParametersFromBuffer(const ProgramDesc& program, std::string_view params,
                               const ParameterFilter& wanted = {});

}  // namespace skiff::framework
