#pragma once

#include <string>
#include <vector>

namespace skiff::phi {

// The versions of Skiff that a shared library's sources were built for, by its notes
// (version_note.h). Throws if the file is one that dlopen would hang or crash on, and leaves other
// faults for dlopen to name.
std::vector<std::string> ReadVersionNotes(const std::string& path);

}  // namespace skiff::phi
