#pragma once

#include <filesystem>

namespace skiff::tools {

// The folder above the running command's, with include/, lib/ and share/: an installation or a
// build tree.
inline std::filesystem::path OwnPrefix() {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
}

}  // namespace skiff::tools
