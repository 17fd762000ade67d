#include "skiff/framework/io/model_folder.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <filesystem>

#include "skiff/framework/io/foreign_files.h"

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

// Empty if the file cannot be read.
std::string Head(const fs::path& file) try {
  return ByteReader(file).Peek(kSignatureBytes);
} catch (const phi::EnforceNotMet&) {
  return "";
}

// What the folder has in place of a model's file.
std::string Hint(const fs::path& folder) {
  for (const fs::path& entry : ListFolder(folder)) {
    const std::string name = entry.filename();
    std::error_code ignored;
    if (fs::is_directory(entry, ignored)) continue;
    if (!IsFile(entry)) {
      return phi::Format(". %s is %s", name,
                         fs::exists(entry, ignored) ? "not a regular file" : "a broken link");
    }
    const std::string advice = DescribeMistakenModel(Head(entry), entry.extension().native());
    if (!advice.empty()) return phi::Format(". %s is %s", name, advice);
  }
  return "";
}

// An archive usually unpacks into a folder of its own, and is left lying beside it.
std::string HintAtProgram(const fs::path& folder) {
  for (const fs::path& entry : ListFolder(folder)) {
    try {
      if (!fs::is_directory(entry) || !std::ranges::any_of(ListFolder(entry), IsProgram)) continue;
      return phi::Format(". Its subfolder %s has one", entry.filename().native());
    } catch (const std::exception&) {
      continue;  // It is not ours to read.
    }
  }
  return Hint(folder);
}

// With every link followed, as far as the path exists.
fs::path RealPath(const fs::path& path) {
  std::error_code error;
  fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  PADDLE_ENFORCE(!error, errors::Unavailable("cannot read %s: %s", path.native(), error.message()));
  return real;
}

bool StaysInside(const fs::path& relative) {
  return relative.is_relative() &&
         std::find(relative.begin(), relative.end(), "..") == relative.end();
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
                                  path, HintAtProgram(path)));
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
  const std::vector<fs::path> entries = ListFolder(folder);
  for (const VarDesc* var : parameters) {
    // A name may have slashes, for which Paddle makes subfolders.
    const fs::path first = folder / var->Name().substr(0, var->Name().find('/'));
    if (std::binary_search(entries.begin(), entries.end(), first)) return folder;
  }
  PADDLE_THROW(errors::NotFound(
      "the parameters are missing: there is no %s, nor a file for each variable, such as %s%s",
      usual.native(), parameters.front()->Name(), Hint(folder)));
}

std::string FindSeparateFile(const std::string& folder, const std::string& name,
                             const std::string& program_file) {
  PADDLE_ENFORCE(StaysInside(name) && name.find('\0') == name.npos,
                 errors::InvalidArgument("the parameter %s names a file outside %s", name, folder));
  const fs::path file = fs::path(folder) / name;
  const fs::path real = RealPath(file);
  // A cache, such as Hugging Face's, makes each file of a model a link into one folder.
  PADDLE_ENFORCE(StaysInside(real.lexically_relative(RealPath(folder))) ||
                     real.parent_path() == RealPath(program_file).parent_path(),
                 errors::InvalidArgument("the parameter %s is a link to a file outside %s. If you "
                                         "trust the link, copy the folder with `cp -rL`",
                                         name, folder));
  return file;
}

}  // namespace skiff::framework
