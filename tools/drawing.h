// Programs as pictures, in Graphviz's language.
#pragma once

#include <string>

#include "skiff/framework/executor/prepare_options.h"
#include "skiff/framework/io/model.h"

namespace skiff::tools {

// As its file has it, even with operators that Skiff lacks.
std::string DrawProgram(const framework::ProgramDesc& program);
// The steps that would run, each with its kernel's key.
std::string DrawPlan(framework::Model model, const framework::PrepareOptions& options);

// By the file's ending: .dot and .gv as it is, and .svg, .png and .pdf through Graphviz. The file
// appears whole or not at all.
void SaveDrawing(const std::string& drawing, const std::string& path);

}  // namespace skiff::tools
