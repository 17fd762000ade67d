#pragma once

#include <string>

#pragma GCC visibility push(default)
namespace skiff::phi {

// Loads a shared library, and adds its device, kernels and operators: all of them, or none if it
// throws. It does so if the library was built for another Skiff, clashes with what is registered,
// or has a function that disagrees with its operator's maker. To load a file again changes nothing.
// A plug-in is never unloaded.
void LoadPlugin(const std::string& path);

// The same for one of Skiff's own, which lie in the folder `skiff` beside the library. Does nothing
// if there is none of that name.
void LoadOwnModule(const std::string& name);
// Where that module is, or would be.
std::string OwnModulePath(const std::string& name);

}  // namespace skiff::phi
#pragma GCC visibility pop
