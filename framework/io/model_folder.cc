#include "skiff/framework/io/model_folder.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <filesystem>

namespace skiff::framework {
namespace {

namespace fs = std::filesystem;

bool IsFile(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

// Sorted, and without hidden files: archives made on macOS have a "._" twin of each file.
std::vector<fs::path> ListFolder(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::end(entry);
       entry.increment(error)) {
    if (!entry->path().filename().native().starts_with('.')) entries.push_back(entry->path());
  }
  PADDLE_ENFORCE(!error,
                 errors::Unavailable("cannot list %s: %s", folder.native(), error.message()));
  std::sort(entries.begin(), entries.end());
  return entries;
}

// Paddle sorts the keys, so the magic comes first. Other tools may have moved it to the end.
bool HasPirMagic(const fs::path& file) {
  constexpr size_t kLargestProgram = size_t{1} << 28;
  const auto has_magic = [](std::string_view text) {
    return text.find("\"base_code\"") != text.npos && text.find("\"pir\"") != text.npos;
  };
  ByteReader reader(file);
  return has_magic(reader.Peek(1024)) || has_magic(reader.Peek(kLargestProgram));
}

fs::path Sibling(fs::path file, const char* extension) { return file.replace_extension(extension); }

bool IsProgram(const fs::path& file) {
  if (!IsFile(file)) return false;
  if (file.extension() == ".json") {
    // One with weights of its own is meant as a program, and its fault should be told.
    const bool has_weights =
        IsFile(Sibling(file, ".pdiparams")) && !IsFile(Sibling(file, ".pdmodel"));
    return has_weights || HasPirMagic(file);
  }
  if (file.extension() == ".pdmodel" || file.filename() == "__model__") {
    // Some models come in both formats, with one set of weights. Paddle 3 takes the PIR.
    return !IsProgram(Sibling(file, ".json"));
  }
  return file.filename() == "model";
}

// What the folder has in place of a model.
std::string Hint(const fs::path& folder) {
  for (const fs::path& entry : ListFolder(folder)) {
    const std::string name = entry.filename();
    const fs::path extension = entry.extension();
    if (extension == ".pdparams") {
      return phi::Format(". %s is a checkpoint from training: export it with paddle.jit.save",
                         name);
    }
    if (extension == ".onnx") return phi::Format(". %s is an ONNX model, not Paddle's", name);
    if (extension == ".tar" || extension == ".tgz" || extension == ".gz" || extension == ".zip") {
      return phi::Format(". %s is an archive: unpack it first", name);
    }
  }
  return "";
}

}  // namespace

std::string FindProgramFile(const std::string& path) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return path;

  std::vector<std::string> programs;
  for (const fs::path& entry : ListFolder(path)) {
    if (IsProgram(entry)) programs.push_back(entry.filename());
  }
  PADDLE_ENFORCE(!programs.empty(),
                 errors::NotFound("no model in %s: it has no *.pdmodel, PIR *.json, __model__ or "
                                  "model file%s",
                                  path, Hint(path)));
  PADDLE_ENFORCE_EQ(programs.size(), 1U,
                    errors::InvalidArgument("%s holds several models (%s): name the file of one",
                                            path, absl::StrJoin(programs, ", ")));
  return fs::path(path) / programs[0];
}

std::string FindParameters(const std::string& program_file, const ParameterList& parameters) {
  const fs::path program(program_file);
  const fs::path folder = program.has_parent_path() ? program.parent_path() : ".";
  const fs::path usual = Sibling(program, ".pdiparams");
  if (IsFile(usual)) return usual;

  const auto is_parameter = [&](std::string_view name) {
    return std::ranges::count(parameters, name, &VarDesc::Name) > 0;
  };
  for (const char* name : {"__params__", "params"}) {
    if (IsFile(folder / name) && !is_parameter(name)) return folder / name;
  }
  for (const fs::path& entry : ListFolder(folder)) {
    const std::string name = entry.filename();
    for (const VarDesc* var : parameters) {
      if (var->Name() == name || var->Name().starts_with(name + "/")) return folder;
    }
  }
  PADDLE_THROW(errors::NotFound(
      "the parameters are missing: there is no %s, nor a file for each variable, such as %s%s",
      usual.native(), parameters.front()->Name(), Hint(folder)));
}

}  // namespace skiff::framework
