#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_split.h"
#include "skiff/framework/io/file.h"
#include "tools/child_process.h"
#include "tools/command.h"
#include "tools/own_prefix.h"

namespace skiff::tools {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr Flag kOutput = {
    .name = "output", .value = "FILE.so", .help = "The plug-in to write. Required.", .letter = 'o'};

// As in make, CXX may be several words: "ccache g++". A path with spaces is one.
Words Compiler() {
  const char* given = std::getenv("CXX");
  if (given != nullptr && access(given, X_OK) == 0) return {given};
  Words words = absl::StrSplit(given != nullptr ? given : "", ' ', absl::SkipEmpty());
  return words.empty() ? Words{"c++"} : words;
}

// A compiler takes a word that starts with - for a flag, and with @ for a file of flags.
std::string AsFileName(const std::string& path) {
  return path.starts_with('-') || path.starts_with('@') ? "./" + path : path;
}

// cmake/SkiffOpLibrary.cmake gives the same flags. The user's come late, so that they win and so
// that libraries follow the sources that need them.
Words CompilerCall(const Arguments& arguments, const std::string& output) {
  const fs::path prefix = OwnPrefix();
  Words words = Compiler();
  words.insert(words.end(), {"-std=c++20", "-O2", "-shared", "-fPIC", "-fvisibility=hidden",
                             "-Wl,--no-undefined", "-I", prefix / "include", "-I",
                             prefix / "include/skiff/compat"});
  for (const std::string& source : arguments.operands) words.push_back(AsFileName(source));
  words.insert(words.end(), arguments.passed_on.begin(), arguments.passed_on.end());
  words.insert(words.end(), {"-L", prefix / "lib", "-lskiff", "-o", AsFileName(output)});
  return words;
}

void CheckFiles(const Words& sources, const fs::path& output) {
  PADDLE_ENFORCE(output.has_filename() && (!fs::exists(output) || fs::is_regular_file(output)),
                 errors::InvalidArgument("the output '%s' must be a file", output.string()));
  for (const std::string& source : sources) {
    const framework::ByteReader readable(source);
    PADDLE_ENFORCE(!fs::exists(output) || !fs::equivalent(source, output),
                   errors::InvalidArgument("the output would overwrite the source %s", source));
  }
}

int BuildOp(const Arguments& arguments) {
  const fs::path output = arguments.Value(kOutput);
  CheckFiles(arguments.operands, output);
  if (output.has_parent_path()) framework::CreateFolder(output.parent_path());
  // The old library stays whole if the build fails, and for any process that has it loaded.
  const std::string unfinished = phi::Format("%s.%d.tmp", output.string(), getpid());
  const absl::Cleanup discard = [&] { unlink(unfinished.c_str()); };
  RunProgram({CompilerCall(arguments, unfinished), "the compiler", "set CXX to one for C++20"});
  PADDLE_ENFORCE(fs::exists(unfinished), errors::External("the compiler wrote no library"));
  fs::rename(unfinished, output);
  PrintLine("Wrote %s", output.string());
  return EXIT_SUCCESS;
}

const CommandRegistrar kRegistrar({
    .name = "build-op",
    .operand = "SOURCE...",
    .summary = "Compile operators and kernels into a plug-in, with $CXX or else c++.",
    .example = "squash/squash_op.cc -o squash.so -- -O3 -march=native",
    .flags = {kOutput},
    .run = BuildOp,
    .passes_on = "Further flags for the compiler.",
});

}  // namespace
}  // namespace skiff::tools
