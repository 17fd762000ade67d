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

// The file in `folder` that holds the one parameter `name`. Throws if it would be outside, whether
// by the name or by a symbolic link, unless the program's own link leads to the same folder.
std::string FindSeparateFile(const std::string& folder, const std::string& name,
                             const std::string& program_file);

}  // namespace skiff::framework
