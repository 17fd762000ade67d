// What a subcommand of `skiff` needs. Each is one file that registers itself:
//
//   const CommandRegistrar kRegistrar({.name = "inspect", .operand = "MODEL", ..., .run =
//   Inspect});
#pragma once

#include <charconv>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "skiff/phi/common/enforce.h"

namespace skiff::tools {

namespace errors = phi::errors;

struct Flag {
  const char* name;   // Without the dashes.
  const char* value;  // What to call its value in the help. Null for a switch.
  const char* help;
  bool repeats = false;
  char letter = 0;  // Its short form, if it has one.
};

// Every command has these.
inline constexpr Flag kPlugin = {"plugin", "FILE", "Load a device, kernels or operators first.",
                                 true};
inline constexpr Flag kVerbosity = {"v", "LEVEL",
                                    "Log to stderr. 3 explains each kernel and transform."};

// A command line that has the form that its Command describes.
struct Arguments {
  std::string operand;                // Empty if it is optional and was left out.
  std::vector<std::string> operands;  // All of them, where there may be several.
  std::vector<std::string> passed_on;
  std::map<std::string, std::vector<std::string>> flags;

  bool Has(const Flag& flag) const { return flags.contains(flag.name); }
  // In the order given.
  std::vector<std::string> Values(const Flag& flag) const;
  // Throws if the flag was not given.
  const std::string& Value(const Flag& flag) const;
  // These take numbers of 0 or more.
  int Count(const Flag& flag, int fallback) const;
  double Amount(const Flag& flag, double fallback) const;
};

struct Command {
  const char* name;
  const char* operand;  // "MODEL"; "[NAME]" if it is optional; "SOURCE..." for one or more.
  const char* summary;
  const char* example;  // The words after `skiff NAME`.
  std::vector<Flag> flags;
  // Returns the exit status. To refuse, it throws.
  int (*run)(const Arguments&);
  // If set, the words after "--" are no operands but `passed_on`, and this is their help.
  const char* passes_on = nullptr;
};

struct CommandRegistrar {
  explicit CommandRegistrar(Command command);
};

// By name.
const std::map<std::string, Command>& Commands();

// `argv` starts with the command's name. Returns nothing if it asks for help.
std::optional<Arguments> ParseArguments(const Command& command, int argc, char** argv);
void PrintHelp(const Command& command);

// Nothing unless all of `text` is a number of 0 or more.
template <typename T>
std::optional<T> ParseNonNegative(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size() && number >= 0) return number;
  return std::nullopt;
}

// To stdout. `format` is as for phi::Format.
void WriteLine(const std::string& line);
template <typename... Args>
void PrintLine(std::string_view format, const Args&... args) {
  WriteLine(phi::Format(format, args...));
}

// Indented, with aligned columns.
using Table = std::vector<std::vector<std::string>>;
void PrintTable(const Table& rows);

std::string Join(const std::vector<std::string>& words, std::string_view separator = ", ");
// With that many digits after the point.
std::string Fixed(double number, int digits);

}  // namespace skiff::tools
