#pragma once

#include <string>

namespace skiff::tools {

// By the file's ending: .dot and .gv as it is, and .svg, .png and .pdf through Graphviz. The file
// appears whole or not at all.
void SaveDrawing(const std::string& drawing, const std::string& path);

}  // namespace skiff::tools
