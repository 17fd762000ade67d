#pragma once

#include <string>

#pragma GCC visibility push(default)
namespace skiff::phi {

// Loads a shared library, and adds its device, kernels and operators: all of them, or none if it
// throws. It does so if the library was built for another Skiff, clashes with what is registered,
// or has a function that disagrees with its operator's maker. To load a file again changes nothing.
// A plug-in is never unloaded.
void LoadPlugin(const std::string& path);

// Where one of Skiff's own plug-ins is, or would be, such as "opencl" or "mpi". Each is loaded when
// it is first needed.
std::string OwnModulePath(const std::string& name);

}  // namespace skiff::phi
#pragma GCC visibility pop
