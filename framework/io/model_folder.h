// Which files of a folder are the model. Stems are arbitrary, and other files lie about.
#pragma once

#include <string>

#include "skiff/framework/io/parameters.h"

namespace skiff::framework {

// `path` itself, unless it is a folder: then the one program in it.
std::string FindProgramFile(const std::string& path);

// The combined file that goes with the program, or the folder if the parameters are separate.
// `parameters` is not empty.
std::string FindParameters(const std::string& program_file, const ParameterList& parameters);

}  // namespace skiff::framework
