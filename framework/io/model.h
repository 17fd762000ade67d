// Loading and saving whole models. The format of a file is found from its content.
#pragma once

#include <string>
#include <string_view>

#include "skiff/framework/program/program_desc.h"
#include "skiff/framework/program/scope.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

struct Model {
  ProgramDesc program;
  Scope parameters;  // The program's persistable tensors.
};

// `path` is a folder or a program file. Without `params_path`, the weights are looked for beside
// the program. Operators that Skiff lacks are no error here: Prepare lists them.
Model LoadModel(const std::string& path, const std::string& params_path = "");
Model LoadModelFromBuffers(std::string_view program, std::string_view params);

enum class ProgramFormat { kBinary, kText };

// Writes `folder`/model.pdmodel and, if there are weights, `folder`/model.pdiparams.
void SaveModel(const ProgramDesc& program, const Scope& parameters, const std::string& folder,
               ProgramFormat format = ProgramFormat::kBinary);

// A program alone, as protobuf. ParseProgram also reads PIR.
std::string SerializeProgram(const ProgramDesc& program, ProgramFormat format);
ProgramDesc ParseProgram(std::string_view bytes);

}  // namespace skiff::framework
#pragma GCC visibility pop
