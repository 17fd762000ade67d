// The new project is a copy of examples/custom_op, under another name.

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "skiff/framework/io/file.h"
#include "skiff/framework/registry/op_info.h"
#include "skiff/phi/core/kernel_factory.h"
#include "tools/command.h"
#include "tools/own_prefix.h"

namespace skiff::tools {
namespace {

namespace fs = std::filesystem;

constexpr Flag kOutputDir = {"output-dir", "DIR", "The folder to make. Default: NAME."};

constexpr const char* kExampleName = "scaled_tanh";
constexpr const char* kFiles[] = {"CMakeLists.txt",      "README.md",
                                  "scaled_tanh_op.cc",   "test/scaled_tanh_test.cc",
                                  "model/model.pdmodel", "model/model.pdiparams"};

void CheckName(const std::string& name) {
  constexpr size_t kLongest = 64;
  const auto is_allowed = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  PADDLE_ENFORCE(
      absl::ascii_isalpha(name[0]) && std::ranges::all_of(name, is_allowed) &&
          name.size() <= kLongest,
      errors::InvalidArgument("'%s' cannot name an operator: a name starts with a letter, and has "
                              "at most %d letters, digits and underscores",
                              name, kLongest));
  PADDLE_ENFORCE(!name.ends_with("_grad"),
                 errors::InvalidArgument("'%s' cannot name an operator: _grad marks a gradient, "
                                         "which the project will have too",
                                         name));
  for (const std::string& each : {name, name + "_grad"}) {
    PADDLE_ENFORCE(!framework::OpInfoMap::Instance().Has(each),
                   errors::AlreadyExists("the name is taken: there is an operator %s", each));
    PADDLE_ENFORCE(phi::KernelFactory::Instance().Kernels(each).empty(),
                   errors::AlreadyExists("the name is taken: there is a kernel %s", each));
  }
}

std::string CamelCase(const std::string& name) {
  std::string text;
  for (absl::string_view word : absl::StrSplit(name, '_', absl::SkipEmpty())) {
    text.append(1, absl::ascii_toupper(word[0])).append(word.begin() + 1, word.end());
  }
  return text;
}

void CopyExample(const std::string& name, const fs::path& folder) {
  const fs::path prefix = OwnPrefix();
  const std::string quoted_prefix =
      absl::StrReplaceAll(prefix.string(), {{"\\", "\\\\"}, {"\"", "\\\""}, {"$", "\\$"}});
  const std::vector<std::pair<std::string, std::string>> changes = {
      {kExampleName, name},
      {CamelCase(kExampleName), CamelCase(name)},
      {"find_package(Skiff REQUIRED)",
       phi::Format("find_package(Skiff REQUIRED HINTS \"%s\")", quoted_prefix)}};
  for (const char* file : kFiles) {
    const std::string text = framework::ReadFile(prefix / "share/skiff/custom_op" / file);
    const fs::path copy = folder / absl::StrReplaceAll(file, changes);
    framework::CreateFolder(copy.parent_path());
    framework::WriteFile(copy, absl::StrReplaceAll(text, changes));
  }
}

int NewOp(const Arguments& arguments) {
  const std::string& name = arguments.operand;
  CheckName(name);
  const fs::path folder = arguments.Has(kOutputDir) ? arguments.Value(kOutputDir) : name;
  std::error_code error;
  PADDLE_ENFORCE(fs::create_directory(folder, error),
                 errors::Unavailable("cannot make the folder %s: %s", folder.string(),
                                     error && error != std::errc::file_exists
                                         ? error.message()
                                         : "it exists already, and is left alone"));
  absl::Cleanup discard = [&] { fs::remove_all(folder, error); };
  CopyExample(name, folder);
  std::move(discard).Cancel();
  PrintLine("Wrote a project to %s. In that folder, run:", folder.string());
  PrintLine("  skiff build-op %s_op.cc -o %s_op.so", name, name);
  PrintLine("  skiff check-op %s --plugin %s_op.so", name, name);
  return EXIT_SUCCESS;
}

const CommandRegistrar kRegistrar({
    .name = "new-op",
    .operand = "NAME",
    .summary = "Write a small project with an operator, its gradient and its test.",
    .example = "squash",
    .flags = {kOutputDir},
    .run = NewOp,
});

}  // namespace
}  // namespace skiff::tools
