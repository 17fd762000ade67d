#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace skiff::phi {

struct SystemMemory {
  // What this process can still touch without being killed. Files' cached pages count as free.
  size_t available = SIZE_MAX;
  const char* bound_by = "the machine";
  size_t touched = 0;  // By this process, files apart.
};

// From /proc, and from the process's control group and its ancestors, of version 1 or 2. A file
// that is missing sets no bound. Only tests give a `root`.
SystemMemory ReadSystemMemory(const std::string& root = "");

}  // namespace skiff::phi
