#include <glog/logging.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "skiff/phi/backends/plugin.h"
#include "skiff/phi/common/printable.h"
#include "skiff/phi/common/version.h"
#include "skiff/phi/core/scoped_limits.h"
#include "skiff/phi/distributed/launch.h"
#include "tools/model_flags.h"
#include "tools/ranks.h"

namespace skiff::tools {
namespace {

void PrintOverview() {
  PrintLine("Usage: skiff COMMAND ...\n\nRuns PaddlePaddle models.\n\nCommands:");
  Table rows;
  for (const auto& [name, command] : Commands()) rows.push_back({name, command.summary});
  PrintTable(rows);
  PrintLine("\n`skiff COMMAND --help` shows its flags and an example.");
}

const Command& FindCommand(const std::string& wanted) {
  std::vector<std::string> names;
  for (const auto& [name, command] : Commands()) {
    if (name == wanted) return command;
    names.push_back(name);
  }
  PADDLE_THROW(errors::InvalidArgument(
      "%s; the commands are %s; see `skiff --help`",
      wanted.empty() ? "a command is missing" : "there is no command '" + wanted + "'",
      Join(names)));
}

void StartLogging(const Arguments& arguments) {
  FLAGS_v = arguments.Count(kVerbosity, FLAGS_v);  // By default, that of GLOG_v.
  FLAGS_logtostderr = true;
  google::InitGoogleLogging("skiff");
}

int Run(const Command& command, const Arguments& arguments) {
  StartLogging(arguments);
  // A process can join only once, so a rank's script may use the other commands before and after.
  const bool joins = std::ranges::any_of(command.flags, [](const Flag& flag) {
    return std::string_view(flag.name) == kCommTimeout.name;
  });
  if (joins) JoinRanks(arguments);
  for (const std::string& file : arguments.Values(kPlugin)) phi::LoadPlugin(file);
  // For what the command holds itself, such as inputs. A predictor has an account of its own.
  const phi::ScopedLimits limits(MemoryLimit(arguments), /*timeout=*/0);
  const int status = command.run(arguments);
  std::fflush(stdout);
  if (status == EXIT_SUCCESS) {
    phi::LeaveJob();
  } else {
    phi::AbortJob(status);
  }
  return status;
}

int Dispatch(int argc, char** argv) {
  const std::string word = argc > 1 ? argv[1] : "";
  if (word == "--version") {
    PrintLine("skiff %s", SKIFF_VERSION);
  } else if (word == "help" && argc > 2) {
    PrintHelp(FindCommand(argv[2]));
  } else if (word == "help" || word == "--help" || word == "-h") {
    PrintOverview();
  } else {
    const Command& command = FindCommand(word);
    const std::optional<Arguments> arguments = ParseArguments(command, argc - 1, argv + 1);
    if (arguments) return Run(command, *arguments);
    PrintHelp(command);
  }
  return EXIT_SUCCESS;
}

int Refuse(const char* cause) {
  std::fflush(stdout);
  std::fprintf(stderr, "skiff: %s%s\n", RankLabel().c_str(), phi::PrintableLines(cause).c_str());
  phi::AbortJob(EXIT_FAILURE);
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace skiff::tools

int main(int argc, char** argv) {
  using skiff::tools::Refuse;
  // A write beyond `ulimit -f` then fails as on a full disk, and is cleaned up. Unlike SIG_IGN, a
  // handler does not pass to the programs that the command runs.
  std::signal(SIGXFSZ, [](int) {});
  try {
    const int status = skiff::tools::Dispatch(argc, argv);
    const bool is_written = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
    return is_written ? status : Refuse("cannot write to standard output");
  } catch (const std::bad_alloc&) {
    return Refuse("(ResourceExhausted) out of memory");
  } catch (const std::exception& error) {
    return Refuse(error.what());
  } catch (...) {
    return Refuse("a plug-in threw something that is no std::exception");
  }
}
