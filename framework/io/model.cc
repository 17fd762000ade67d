#include "skiff/framework/io/model.h"

#include <filesystem>

#include "skiff/framework/io/foreign_files.h"
#include "skiff/framework/io/model_folder.h"
#include "skiff/framework/io/model_parts.h"
#include "skiff/framework/io/paddle2/export.h"
#include "skiff/framework/io/pir/translate.h"
#include "skiff/framework/io/protobuf.h"
#include "skiff/framework/program/limits.h"
#include "skiff/phi/common/caught_error.h"
#include "skiff/phi/common/float_mode.h"
#include "skiff/phi/core/memory_account.h"

namespace skiff::framework {
namespace {

namespace fs = std::filesystem;

ProgramDesc ParseByContent(std::string_view bytes) {
  const phi::ScopedDefaultFloatMode float_mode;
  // A binary program may well start like text, but it holds a zero: the index of block 0.
  if (bytes.find('\0') != bytes.npos) return ProgramFromProtobuf(bytes, ProgramFormat::kBinary);

  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (bytes.starts_with(kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());
  const size_t start = bytes.find_first_not_of(" \t\r\n");
  if (start != bytes.npos && bytes[start] == '{')
    return pir::Translate(pir::Parse(bytes), bytes.size());
  return ProgramFromProtobuf(bytes, ProgramFormat::kText);
}

ProgramDesc ReadProgram(ByteReader reader) {
  const std::string head = reader.Peek(kSignatureBytes);
  RefuseForeignModel(head, reader.name());
  PADDLE_ENFORCE(
      !head.starts_with(std::string(4, '\0')),
      errors::InvalidArgument("%s is not a program: it starts like a file of parameters. "
                              "Give the model's folder",
                              reader.name()));
  try {
    kMaxProgramBytes.Check(reader.remaining());
    const phi::MemoryClaim text(2 * reader.remaining());  // And the strings that are read from it.
    ProgramDesc program = ParseByContent(reader.ReadString(reader.remaining()));
    MeasureProgram(program).CheckLimits();
    return program;
  } catch (...) {
    throw phi::CaughtError("while reading " + reader.name());
  }
}

}  // namespace

ProgramDesc LoadProgram(const std::string& path) {
  return ReadProgram(ByteReader(FindProgramFile(path)));
}

Scope LoadParameters(const ProgramDesc& program, const std::string& path,
                     const std::string& params_path, const ParameterFilter& wanted) {
  Scope scope;
  const ParameterList parameters = ListParameters(program);
  if (parameters.empty()) return scope;

  const std::string program_file = FindProgramFile(path);
  const std::string source =
      params_path.empty() ? FindParameters(program_file, parameters) : params_path;
  if (std::error_code ignored; fs::is_directory(source, ignored)) {
    for (const VarDesc* var : parameters) {
      ByteReader reader(FindSeparateFile(source, var->Name(), program_file));
      ReadCombinedParameters({var}, &reader, &scope, wanted);
    }
  } else {
    ByteReader reader(source);
    ReadCombinedParameters(parameters, &reader, &scope, wanted);
  }
  return scope;
}

Scope LoadParametersFromBuffer(const ProgramDesc& program, std::string_view params,
                               const ParameterFilter& wanted) {
  Scope scope;
  ByteReader reader(params, "the buffer of parameters");
  ReadCombinedParameters(ListParameters(program), &reader, &scope, wanted);
  return scope;
}

Model LoadModel(const std::string& path, const std::string& params_path) {
  const std::string program_file = FindProgramFile(path);
  Model model{LoadProgram(program_file), {}};
  model.parameters = LoadParameters(model.program, program_file, params_path);
  return model;
}

Model LoadModelFromBuffers(std::string_view program, std::string_view params) {
  Model model{ParseProgram(program), {}};
  model.parameters = LoadParametersFromBuffer(model.program, params);
  return model;
}

void SaveModel(const ProgramDesc& program, const Scope& parameters, const std::string& folder,
               ProgramFormat format) {
  const std::string bytes = SerializeProgram(ExportForPaddle2(program), format);
  const ParameterList list = ListParameters(program);
  CreateFolder(folder);

  // Neither file is replaced until both are written.
  AtomicFileWriter program_writer(fs::path(folder) / "model.pdmodel");
  program_writer.Write(bytes);
  program_writer.Close();
  if (!list.empty()) {
    AtomicFileWriter params_writer(fs::path(folder) / "model.pdiparams");
    WriteCombinedParameters(list, parameters, &params_writer);
    params_writer.Commit();
  }
  program_writer.Commit();
}

std::string SerializeProgram(const ProgramDesc& program, ProgramFormat format) {
  return ProgramToProtobuf(program, format);
}

ProgramDesc ParseProgram(std::string_view bytes) {
  return ReadProgram(ByteReader(bytes, "the program's buffer"));
}

}  // namespace skiff::framework
